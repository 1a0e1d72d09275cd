#include "backend/cuda/cuda_backend.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "backend/cuda/fused/executors.hpp"
#include "backend/cuda/graph.hpp"
#include "backend/cuda/kernels/kernels.hpp"
#include "backend/cuda/memory.hpp"
#include "backend/cuda/runtime.hpp"
#include "core/resource_limits.hpp"

namespace fabia::cuda {
namespace {

/// Enough for the host to stay ahead of the GPU, and few enough to rebuild after each pruning.
constexpr int kLongGraphRepeatCount = 5;

struct Graphs {
  std::optional<Graph> single;
  std::optional<Graph> repeated;
};

bool uses_fused_executors() {
  const char* const variable = std::getenv("FABIA_CUDA_EXECUTOR");
  const std::string_view choice = variable ? variable : "composed";
  require(choice == "fused" || choice == "composed",
          "FABIA_CUDA_EXECUTOR must be 'fused' or 'composed', not '", choice, "'");
  return choice == "fused" && fused::are_kernels_available();
}

}  // namespace

Allocation CudaBackend::allocate(std::size_t byte_count) {
  const DeviceGuard guard;
  Allocation allocation = allocate_zeroed(byte_count);
  synchronize_stream();
  return allocation;
}

Allocation CudaBackend::map_host_memory(const void* host, std::size_t byte_count) {
  const DeviceGuard guard;
  Allocation allocation;
  if (byte_count <= get_free_byte_count() / 2) {
    allocation = allocate(byte_count);
  } else {
    // Kernels read each batch's rows from pinned host memory.
    fabia::require_memory(2.0 * byte_count, "streaming the data to the GPU");
    void* address = nullptr;
    check(cudaHostAlloc(&address, byte_count, cudaHostAllocMapped), "pinning the data");
    allocation.reset(address, cudaFreeHost);
  }
  copy(allocation.get(), host, byte_count);
  return allocation;
}

void CudaBackend::copy(void* target, const void* source, std::size_t byte_count) {
  if (byte_count == 0) return;
  const DeviceGuard guard;
  check(cudaMemcpyAsync(target, source, byte_count, cudaMemcpyDefault, get_stream()), "copying");
  synchronize_stream();
}

void CudaBackend::require_memory(double byte_count, std::string_view purpose) const {
  const DeviceGuard guard;
  check_memory_limit(byte_count, static_cast<double>(get_free_byte_count()), purpose,
                     "free GPU memory");
  fabia::require_memory(byte_count / 4, purpose);  // the host's copy of the weights
}

std::int64_t CudaBackend::get_preferred_batch_elements() const {
  // An element has up to eight float activations, and a batch takes at most half of free memory.
  constexpr std::int64_t kBytesPerElement = 2 * 8 * sizeof(float), kMaxElementCount = 1 << 26;
  const DeviceGuard guard;
  return std::min<std::int64_t>(kMaxElementCount, get_free_byte_count() / kBytesPerElement);
}

std::unique_ptr<TrainingExecutor> CudaBackend::create_training_executor(
    const TrainingDescription& description) {
  return uses_fused_executors() ? fused::create_training_executor(description) : nullptr;
}

std::unique_ptr<ScoringExecutor> CudaBackend::create_scoring_executor(
    const NetworkDescription& network) {
  return uses_fused_executors() ? fused::create_scoring_executor(network) : nullptr;
}

void CudaBackend::run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                               CapturedGraph* cache) {
  const DeviceGuard guard;
  if (repeat_count == 1 && !cache) {
    enqueue_launches(build_plan(1, body));
    return synchronize_stream();
  }
  CapturedGraph temporary;
  CapturedGraph& captured = cache ? *cache : temporary;
  if (!captured) captured = std::make_shared<Graphs>();
  auto& [single, repeated] = *static_cast<Graphs*>(captured.get());

  // Both are built before either runs, so that a failure leaves the state unchanged.
  const std::int64_t long_count = repeat_count / kLongGraphRepeatCount;
  const std::int64_t single_count = repeat_count % kLongGraphRepeatCount;
  if (long_count > 0 && !repeated) repeated.emplace(build_plan(kLongGraphRepeatCount, body));
  if (single_count > 0 && !single) single.emplace(build_plan(1, body));
  for (std::int64_t i = 0; i < long_count; ++i) repeated->enqueue();
  for (std::int64_t i = 0; i < single_count; ++i) single->enqueue();
  synchronize_stream();
}

void CudaBackend::run_host_tasks(int count, double cycles, const std::function<void(int)>& task) {
  pool_.run_host_tasks(count, cycles, task);
}

void CudaBackend::dispatch(OperatorRef op) { submit_operator(plan_, op); }

const LaunchPlan& CudaBackend::build_plan(int repeat_count, const std::function<void()>& body) {
  plan_ = {};
  for (int i = 0; i < repeat_count; ++i) body();
  return plan_;
}

}  // namespace fabia::cuda
