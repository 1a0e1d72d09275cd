#include <algorithm>

#include "backend/cuda/fused/executors.hpp"
#include "backend/cuda/fused/step_program.hpp"
#include "backend/cuda/runtime.hpp"

namespace fabia::cuda::fused {
namespace {

/// Batch sums of probabilities are exact up to this size.
constexpr int kMaxBatchSize = 1 << 15;
/// The jobs of a deeper network would not fit the shared memory of every GPU.
constexpr int kMaxDepth = 12;
/// From this batch size on, throughput matters more than latency, and tiles are twice as wide.
constexpr int kMinBatchSizeForWideTiles = 768;
/// A launch gathers its batches first. They should stay in the L2 cache until their steps.
constexpr int kMaxGatheredBytes = 16 << 20;
constexpr int kMaxStepsPerLaunch = 100;
/// Shared memory that resident weights leave to the L1 cache, which has the same storage.
constexpr int kMinCacheBytes = 32 << 10;

bool is_supported(const TrainingDescription& description) {
  const NetworkDescription& network = description.network;
  int below = 0;
  for (const LevelDescription& level : network.levels) {
    const int size = std::max({below, description.batch_size, 1024});
    if (!level.center || !Workspace::is_addressable(level.width, size)) return false;
    below = level.width;
  }
  return network.has_bernoulli_columns_only && !description.missing_table.words &&
         network.get_depth() >= 1 && network.get_depth() <= kMaxDepth &&
         description.estimator != Estimator::kVimco && description.batch_size <= kMaxBatchSize &&
         std::ranges::all_of(description.baselines, &BaselineDescription::statistics);
}

class FusedTrainingExecutor final : public TrainingExecutor {
 public:
  explicit FusedTrainingExecutor(const TrainingDescription& description) {
    const int batch_size = description.batch_size, column_count = description.network.get_width(0);
    const double batch_bytes = pad_to_chunks(batch_size) / 4.0 * pad_to_chunks(column_count);
    max_step_count_ = static_cast<int>(
        std::clamp<double>(kMaxGatheredBytes / batch_bytes, 1, kMaxStepsPerLaunch));
    const LevelBits data =
        allocate_level_bits(workspace_, batch_size, column_count, max_step_count_);

    const std::vector<Phase> phases = build_step_phases(description, data, workspace_);
    int job_bytes = 0;
    for (const Phase& phase : phases) job_bytes += phase.size() * sizeof(Job);
    const int max_shared_bytes = get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    const int wide_bytes = job_bytes + sizeof(SharedScratch<32>);
    const bool is_wide = batch_size >= kMinBatchSizeForWideTiles && wide_bytes <= max_shared_bytes;
    const int tile_width = is_wide ? 32 : 16;
    const Schedule schedule = make_schedule(phases, batch_size, tile_width,
                                            get_device_attribute(cudaDevAttrMultiProcessorCount));
    block_count_ = schedule.block_count;
    Job* const jobs = workspace_.allocate<Job>(schedule.jobs.size());

    const int fixed_bytes = is_wide ? wide_bytes : job_bytes + sizeof(SharedScratch<16>);
    const int resident_size = std::clamp<int>((max_shared_bytes - kMinCacheBytes - fixed_bytes) / 4,
                                              0, schedule.state_size);
    shared_bytes_ = fixed_bytes + resident_size * sizeof(float);
    kernel_ = get_training_kernel(tile_width);
    check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel_),
                               cudaFuncAttributeMaxDynamicSharedMemorySize, max_shared_bytes),
          "reserving shared memory");

    launch_ = {
        .jobs = jobs,
        .job_count = static_cast<int>(schedule.jobs.size()),
        .step_count = 0,
        .batch_size = batch_size,
        .inverse_batch_size = 1.0f / batch_size,
        .data_row_count = description.data_row_count,
        .optimizer_state = description.optimizer_state,
        .counters = workspace_.allocate<LaunchCounters>(1),
        .source = {description.table,
                   description.seed,
                   nullptr,
                   {},
                   nullptr,
                   1,
                   description.is_ring_buffer},
        .batches = data.by_row,
        .transposed_batches = data.by_unit,
        .data_chunk_count = get_chunk_count(column_count),
        .keys = workspace_.allocate<random::Key>(max_step_count_ * pad_to_chunks(batch_size)),
        .adam = workspace_.allocate<Adam>(max_step_count_),
        .resident_state_size = resident_size,
        .state_size = schedule.state_size,
        .overflow_state =
            workspace_.allocate<float>(resident_size < schedule.state_size
                                           ? std::size_t{1} * block_count_ * schedule.state_size
                                           : 0)};
    check(cudaMemcpyAsync(jobs, schedule.jobs.data(), job_bytes, cudaMemcpyDefault, get_stream()),
          "copying the jobs of a step");
    synchronize_stream();
  }

  void run_steps(std::int64_t step_count) override {
    const DeviceGuard guard;
    for (; step_count > 0; step_count -= launch_.step_count) {
      launch_.step_count = static_cast<int>(std::min<std::int64_t>(step_count, max_step_count_));
      check(cudaMemsetAsync(launch_.counters, 0, sizeof(LaunchCounters), get_stream()),
            "clearing memory");
      void* argument = &launch_;
      check(cudaLaunchCooperativeKernel(kernel_, dim3(block_count_), dim3(kBlockThreadCount),
                                        &argument, shared_bytes_, get_stream()),
            "launching the training kernel");
    }
    synchronize_stream();
  }

 private:
  Workspace workspace_;
  TrainingKernel kernel_;
  TrainingLaunch launch_;
  int block_count_;
  std::size_t shared_bytes_;
  int max_step_count_;  // of one launch
};

}  // namespace

std::unique_ptr<TrainingExecutor> create_training_executor(const TrainingDescription& description) {
  if (!is_supported(description)) return nullptr;
  const DeviceGuard guard;
  if (!get_device_attribute(cudaDevAttrCooperativeLaunch)) return nullptr;
  return std::make_unique<FusedTrainingExecutor>(description);
}

}  // namespace fabia::cuda::fused
