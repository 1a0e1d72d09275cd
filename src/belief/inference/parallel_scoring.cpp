#include "belief/inference/parallel_scoring.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace fabia::belief {
namespace {

// In units of the backend's preferred batch elements.
/// Each worker has buffers of its own. Larger batches parallelize well within each operator.
constexpr double kMaxWorkerBatchSize = 8;
/// Bounds the time for which the calling thread waits for other workers without polling.
constexpr double kMaxWorkerChunkSize = 512;

/// With this many chunks, workers are faster than parallel operators even if some stay idle.
constexpr std::int64_t kMinChunkCountForAnyUtilization = 16;
constexpr double kMinUtilization = 0.8;

/// Returns 1 if the operators of each batch should be parallel instead.
int compute_worker_count(const Backend& backend, const Network& network,
                         const ScoringRequest& request, const ScoringLayout& layout,
                         std::int64_t chunk_count, const Device& device) {
  if (device.is_cuda() || chunk_count < 2) return 1;
  const double draw_size = (1.0 * network.get_width(0) + network.get_hidden_unit_count()) /
                           backend.get_preferred_batch_elements();
  if (draw_size * layout.rows_per_batch * layout.samples_per_batch > kMaxWorkerBatchSize ||
      draw_size * layout.rows_per_chunk * request.sample_count > kMaxWorkerChunkSize) {
    return 1;
  }
  const std::int64_t thread_count = device.threads();
  const double utilization =
      1.0 * chunk_count / (ceil_div(chunk_count, thread_count) * thread_count);
  if (chunk_count < kMinChunkCountForAnyUtilization && utilization < kMinUtilization) return 1;
  return std::min(chunk_count, thread_count);
}

/// Keeps the exception of the lowest chunk, so that the error does not depend on the thread count.
class FirstFailure {
 public:
  /// An index of -1 cancels every chunk.
  void record_exception(std::int64_t chunk_index) {
    const std::lock_guard lock(mutex_);
    if (is_cancelled(chunk_index)) return;
    chunk_index_ = chunk_index;
    exception_ = std::current_exception();
  }
  bool is_cancelled(std::int64_t chunk_index) const { return chunk_index >= chunk_index_; }
  void rethrow_exception() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::mutex mutex_;
  std::atomic<std::int64_t> chunk_index_ = INT64_MAX;
  std::exception_ptr exception_;
};

}  // namespace

void for_each_scoring_batch(
    const Network& network, const Data& data, const ScoringRequest& request,
    const ScoreOptions& options,
    const std::function<BatchHandler(ScoringBatchIterator&)>& create_handler) {
  const std::unique_ptr<Backend> backend = create_backend(options.device);
  std::unique_ptr<ScoringExecutor> fused_executor;
  if (!request.needs_forward_pass && !request.enumerates_states)
    fused_executor = backend->create_scoring_executor(network.describe_network());
  const ScoringLayout layout(*backend, network, data, request, fused_executor != nullptr);
  const std::int64_t chunk_count = ceil_div<std::int64_t>(data.rows(), layout.rows_per_chunk);

  const std::thread::id calling_thread = std::this_thread::get_id();
  std::atomic<std::int64_t> next_chunk = 0;
  FirstFailure failure;
  const auto run_worker = [&](Backend& worker_backend, std::unique_ptr<ScoringExecutor> executor) {
    const bool polls = options.poll && std::this_thread::get_id() == calling_thread;
    std::int64_t chunk = -1;
    try {
      ScoringBatchIterator iterator(worker_backend, network, data, request, layout, options.seed,
                                    std::move(executor));
      const BatchHandler handle_batch = create_handler(iterator);
      while ((chunk = next_chunk++) < chunk_count && !failure.is_cancelled(chunk)) {
        iterator.visit_chunk(chunk, [&](const BatchRange& range) {
          const std::int64_t current_chunk = std::exchange(chunk, -1);  // in case `poll` throws
          if (polls) options.poll();
          chunk = current_chunk;
          handle_batch(range);
          return !failure.is_cancelled(chunk);
        });
      }
    } catch (...) {
      failure.record_exception(chunk);
    }
  };

  const int worker_count =
      compute_worker_count(*backend, network, request, layout, chunk_count, options.device);
  if (worker_count == 1) {
    run_worker(*backend, std::move(fused_executor));
  } else {
    const Device worker_device = Device::cpu(1, options.device.instruction_set());
    backend->run_host_tasks(worker_count, Backend::kUnboundedCycles, [&](int) {
      if (next_chunk < chunk_count) run_worker(*create_backend(worker_device), nullptr);
    });
  }
  failure.rethrow_exception();
}

}  // namespace fabia::belief
