#include <algorithm>

#include "backend/cuda/fused/executors.hpp"
#include "backend/cuda/fused/scoring_kernels.hpp"
#include "backend/cuda/fused/workspace.hpp"
#include "backend/cuda/runtime.hpp"

namespace fabia::cuda::fused {
namespace {

/// Rounding a weight up to this size to a half changes it by at most 2^-7.
constexpr float kMaxWeight = 32;
/// What a block gets without asking for more.
constexpr int kMaxSharedBytes = 48 << 10;

int get_shared_byte_count(int chunk_count) {
  return chunk_count * kScoringThreadCount * sizeof(std::uint32_t);
}

bool is_supported(const NetworkDescription& network) {
  int chunk_count = 0;
  for (int level = 1; level <= network.get_depth(); ++level) {
    chunk_count += get_chunk_count(network.get_width(level));
  }
  return network.has_bernoulli_columns_only && network.get_depth() >= 1 &&
         network.get_depth() <= kMaxScoringDepth &&
         get_shared_byte_count(chunk_count) <= kMaxSharedBytes &&
         Workspace::is_addressable(network.get_width(0) + kScoringTileWidth, network.get_width(1));
}

template <class Argument>
void launch_kernel(void (*kernel)(Argument), int thread_count, int shared_byte_count,
                   Argument argument) {
  void* address = &argument;
  check(cudaLaunchKernel(kernel, dim3(ceil_div(thread_count, kScoringThreadCount)),
                         dim3(kScoringThreadCount), &address, shared_byte_count, get_stream()),
        "launching a scoring kernel");
}

/// Holds a copy of the weights in half precision.
class FusedScoringExecutor final : public ScoringExecutor {
 public:
  explicit FusedScoringExecutor(const NetworkDescription& network)
      : has_large_weight_(workspace_.allocate<int>(1)) {
    launch_.depth = network.get_depth();
    for (int index = 0; index <= launch_.depth; ++index) {
      ScoringLevel& level = launch_.levels[index];
      level.generative = pack(network, network.generative[index], index + 1);
      if (index == 0) continue;
      if (index > 1) level.recognition = pack(network, network.recognition[index - 1], index - 1);
      level.unit_ids = network.levels[index].unit_ids;
      level.first_chunk = launch_.chunk_count;
      launch_.chunk_count += get_chunk_count(network.get_width(index));
    }
  }

  bool has_large_weight() const {
    int flag = 0;
    check(cudaMemcpyAsync(&flag, has_large_weight_, sizeof flag, cudaMemcpyDefault, get_stream()),
          "copying");
    synchronize_stream();
    return flag;
  }

  void compute_log_weights(const ScoringBatch& batch) override {
    const DeviceGuard guard;
    for (int level = 1; level <= launch_.depth; ++level) {
      launch_.levels[level].shifts = batch.shifts.empty() ? MatrixView{} : batch.shifts[level - 1];
    }
    launch_.data = batch.data;
    launch_.missing_mask = batch.missing_mask;
    launch_.keys = batch.keys;
    launch_.first_logits = batch.first_logits;
    launch_.log_weights = batch.log_weights;
    launch_kernel(get_scoring_kernel(), batch.log_weights.column_count,
                  get_shared_byte_count(launch_.chunk_count), launch_);
    synchronize_stream();
  }

 private:
  PackedLayer pack(const NetworkDescription& network, const LayerDescription& layer,
                   int input_level) {
    const int input_count = network.get_width(input_level);
    const int output_count = layer.bias.value.column_count;
    const int padded_count = ceil_div(output_count, kScoringTileWidth) * kScoringTileWidth;
    const PackedLayer packed{{.bits = {},
                              .offsets = workspace_.allocate_offsets(input_count),
                              .matrix = workspace_.allocate_halves(input_count, padded_count),
                              .column_count = output_count,
                              .chunk_count = get_chunk_count(input_count)},
                             workspace_.allocate<float>(padded_count)};
    launch_kernel(get_pack_layer_kernel(), std::max(1, input_count) * padded_count, 0,
                  {layer.weights.value, layer.bias.value, network.get_center(input_level),
                   input_count, packed, kMaxWeight, has_large_weight_});
    return packed;
  }

  Workspace workspace_;
  int* has_large_weight_;
  ScoringLaunch launch_{};
};

}  // namespace

bool are_kernels_available() {
  const DeviceGuard guard;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(get_scoring_kernel())),
        "loading a kernel");
  return attributes.ptxVersion >= 80;
}

std::unique_ptr<ScoringExecutor> create_scoring_executor(const NetworkDescription& network) {
  if (!is_supported(network)) return nullptr;
  const DeviceGuard guard;
  auto executor = std::make_unique<FusedScoringExecutor>(network);
  if (executor->has_large_weight()) return nullptr;
  return executor;
}

}  // namespace fabia::cuda::fused
