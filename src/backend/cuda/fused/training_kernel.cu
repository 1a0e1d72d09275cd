// The persistent kernel that runs many training steps in one cooperative launch.
#include "backend/cuda/fused/layer_task.cuh"
#include "backend/cuda/fused/local_gradient_task.cuh"
#include "backend/cuda/fused/nvil_gradient_task.cuh"
#include "backend/cuda/fused/update_task.cuh"

namespace fabia::cuda::fused {
namespace {

/// Transposes 32 x 32 bits, one word in each lane, by swapping ever smaller off-diagonal blocks.
FABIA_DEVICE std::uint32_t transpose_bits(std::uint32_t word) {
  FABIA_UNROLL
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    const std::uint32_t low_mask = ~0u / ((1u << distance) + 1);
    const std::uint32_t other = __shfl_xor_sync(kFullWarpMask, word, distance);
    word = get_lane() & distance ? (word & ~low_mask) | (other & ~low_mask) >> distance
                                 : (word & low_mask) | (other & low_mask) << distance;
  }
  return word;
}

/// Gathers the batches of all steps of the launch in both layouts. A warp takes 32 rows.
FABIA_DEVICE void gather_batches(const TrainingLaunch& launch, std::int64_t first_step) {
  const GatherBatch& source = launch.source;
  const random::ShuffledIndexSequence sequence(source.seed, source.table.row_count);
  const int row_chunk_count = get_chunk_count(launch.batch_size);
  for (int item = get_warp() * gridDim.x + blockIdx.x; item < launch.step_count * row_chunk_count;
       item += kBlockWarpCount * gridDim.x) {
    const int step_index = item / row_chunk_count, row_chunk = item % row_chunk_count;
    const int row = row_chunk * kChunkSize + get_lane();
    const std::uint64_t position = (first_step + step_index) * launch.batch_size + row;
    launch.keys[item * kChunkSize + get_lane()] = sequence.get_key(position);
    const std::uint16_t* const words = source.get_source_row(sequence, position);
    const int word_count = row < launch.batch_size ? source.table.words_per_row : 0;
    const auto load_word = [&](int index) -> std::uint32_t {
      return index < word_count ? words[index] : 0;
    };
    for (int chunk = 0; chunk < launch.data_chunk_count; ++chunk) {
      const std::uint32_t word = load_word(2 * chunk) | load_word(2 * chunk + 1) << 16;
      launch.batches.select_step(step_index).get_word(chunk, row) = word;
      launch.transposed_batches.select_step(step_index)
          .get_word(row_chunk, chunk * kChunkSize + get_lane()) = transpose_bits(word);
    }
  }
}

FABIA_DEVICE void compute_adam_coefficients(const TrainingLaunch& launch) {
  if (blockIdx.x != gridDim.x - 1) return;
  for (int index = threadIdx.x; index < launch.step_count; index += kBlockThreadCount) {
    OptimizerState state = *launch.optimizer_state;
    state.set_step(state.step + index, launch.batch_size);
    launch.adam[index] = state.adam;
  }
}

/// Calls `visit(task)` for the job's tasks that this block runs.
template <class Visit>
FABIA_DEVICE void for_each_task(const Job& job, Visit visit) {
  const int first = blockIdx.x - job.first_block;
  for (int task = first < 0 ? first + gridDim.x : first; task < job.task_count; task += gridDim.x) {
    visit(task);
  }
}

/// Assigns memory to a block's update tasks, in the order in which it runs them.
template <int kTileWidth>
class StateCursor {
 public:
  __device__ __forceinline__ StateCursor(const TrainingLaunch& launch, float* resident_state)
      : launch_(launch), resident_state_(resident_state) {}

  __device__ __forceinline__ UpdateTask<kTileWidth> get_next_task(const Job& job, int task) {
    const int offset = end_;
    end_ += job.task_state_size;
    return {job, task,
            end_ <= launch_.resident_state_size
                ? resident_state_ + offset
                : launch_.overflow_state + std::size_t{blockIdx.x} * launch_.state_size + offset};
  }

 private:
  const TrainingLaunch& launch_;
  float* resident_state_;
  int end_ = 0;
};

template <int kTileWidth, class Visit>
FABIA_DEVICE void for_each_update(const Job* jobs, int job_count, StateCursor<kTileWidth> cursor,
                                  Visit visit) {
  for (const Job* job = jobs; job < jobs + job_count; ++job) {
    if (job->kind != Job::Kind::kUpdate) continue;
    for_each_task(*job, [&](int task) { visit(cursor.get_next_task(*job, task)); });
  }
}

template <int kTileWidth>
FABIA_DEVICE void run_step(StepContext<kTileWidth>& context, const Job* jobs,
                           StateCursor<kTileWidth> cursor) {
  for (const Job* job = jobs; job < jobs + context.launch.job_count; ++job) {
    for_each_task(*job, [&](int task) {
      switch (job->kind) {
        case Job::Kind::kLayer:
          return run_layer_task(context, *job, task);
        case Job::Kind::kLocalGradient:
          return run_local_gradient_task(context, job->local_gradient, task);
        case Job::Kind::kNvilGradient:
          return run_nvil_gradient_task(context, job->nvil_gradient, task);
        case Job::Kind::kUpdate:
          return cursor.get_next_task(*job, task).run(context);
        case Job::Kind::kFinishLevel:
          return finish_level(context, job->finish_level);
      }
    });
    if (job->ends_phase) context.barrier.arrive();
  }
}

template <int kTileWidth>
__global__ void __launch_bounds__(kBlockThreadCount, 1)
    run_training_steps(const __grid_constant__ TrainingLaunch launch) {
  auto* const scratch = static_cast<SharedScratch<kTileWidth>*>(get_dynamic_shared_memory());
  auto* const jobs = reinterpret_cast<Job*>(scratch + 1);
  using Vector = Vector4<std::uint32_t>;
  for (unsigned i = threadIdx.x; i < launch.job_count * sizeof(Job) / sizeof(Vector);
       i += kBlockThreadCount) {
    reinterpret_cast<Vector*>(jobs)[i] = reinterpret_cast<const Vector*>(launch.jobs)[i];
  }
  scratch->bound_sums[threadIdx.x] = 0;
  if (threadIdx.x == 0) scratch->first_step = launch.optimizer_state->step;
  __syncthreads();
  const StateCursor<kTileWidth> cursor(launch, reinterpret_cast<float*>(jobs + launch.job_count));
  StepContext<kTileWidth> context{launch, *scratch,
                                  GridBarrier(&launch.counters->barrier_arrival_count)};

  gather_batches(launch, scratch->first_step);
  compute_adam_coefficients(launch);
  for_each_update(jobs, launch.job_count, cursor, [](const auto& task) { task.load(); });
  context.barrier.arrive();

  for (; context.step_index < launch.step_count; ++context.step_index) {
    run_step(context, jobs, cursor);
  }

  for_each_update(jobs, launch.job_count, cursor, [](const auto& task) { task.store(); });
  const double bound_sum = sum_lanes<kWarpSize>(scratch->bound_sums[threadIdx.x]);
  if (get_lane() == 0 && bound_sum != 0) add_atomically(&launch.counters->bound_sum, bound_sum);
  context.barrier.arrive();
  if (blockIdx.x != 0) return;
  context.barrier.wait();
  if (threadIdx.x != 0) return;
  launch.optimizer_state->bound_sum += launch.counters->bound_sum;
  launch.optimizer_state->set_step(scratch->first_step + launch.step_count, launch.batch_size);
}

}  // namespace

TrainingKernel get_training_kernel(int tile_width) {
  return tile_width == 16 ? run_training_steps<16> : run_training_steps<32>;
}

}  // namespace fabia::cuda::fused
