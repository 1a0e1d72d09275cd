// The interface between algorithms and hardware.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "backend/operators/operators.hpp"

namespace fabia {

class Device;
class ScoringExecutor;
class TrainingExecutor;
struct NetworkDescription;
struct TrainingDescription;

/// Backend memory. It may outlive the backend, and is valid for any backend of the same device.
using Allocation = std::shared_ptr<void>;

/// A backend's own representation of an operator sequence, ready to replay.
using CapturedGraph = std::shared_ptr<void>;

/// Not thread-safe: one thread at a time may use a backend.
class Backend {
 public:
  virtual ~Backend();

  /// Zero-initialized, and aligned to a cache line.
  virtual Allocation allocate(std::size_t bytes) = 0;
  /// Makes host memory readable by operators, without a copy where possible. `host` must outlive
  /// the result.
  virtual Allocation map_host_memory(const void* host, std::size_t bytes) = 0;
  /// A synchronous copy in any direction. Must not be called inside `run_repeated`.
  virtual void copy(void* target, const void* source, std::size_t bytes) = 0;
  /// Whether the host can access backend memory directly.
  virtual bool shares_host_memory() const = 0;
  /// Throws OutOfMemory, naming `description`, if `bytes` exceeds the device's capacity.
  virtual void require_memory(double bytes, std::string_view description) const = 0;
  /// The product of rows and units at which a batch saturates the device.
  virtual std::int64_t get_preferred_batch_elements() const = 0;

  virtual std::size_t get_row_index_bytes(const BitsView& bits) const = 0;
  virtual std::size_t get_column_index_bytes(const BitsView& bits) const = 0;
  virtual std::size_t get_flip_workspace_bytes(int row_count, int unit_count,
                                               int column_count) const = 0;

  /// Executes the operators that `body` passes to `run`, `repeat_count` times. A backend may call
  /// `body` once, reorder independent operators and replay them, so `body` must have no other
  /// effect. `captured_graph`, if given, caches that work for later calls; reset it whenever an
  /// operator or one of its arguments changes.
  virtual void run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                            CapturedGraph* captured_graph = nullptr) = 0;

  /// Calls `task(i)` for each i below `task_count` on the device's host threads, in the caller's
  /// floating-point mode, and rethrows the exception of the lowest i. Tasks must not use this
  /// backend. `cycles` is a rough total cost: a small job runs on the calling thread.
  virtual void run_host_tasks(int task_count, double cycles,
                              const std::function<void(int)>& task) = 0;
  static constexpr double kUnboundedCycles = __builtin_inf();

  /// Both return a fused executor, or null if the backend has none for the description. The backend
  /// and the described memory must outlive the executor.
  virtual std::unique_ptr<TrainingExecutor> create_training_executor(const TrainingDescription&);
  virtual std::unique_ptr<ScoringExecutor> create_scoring_executor(const NetworkDescription&);

  /// Only inside the `body` of `run_repeated`.
  template <class Operator>
  void run(const Operator& op) {
    dispatch(AllOperators::make_ref(op));
  }

  template <class Operator>
  void run_once(const Operator& op) {
    run_repeated(1, [&] { run(op); });
  }

 private:
  /// Implemented with `AllOperators::visit`.
  virtual void dispatch(OperatorRef op) = 0;
};

std::unique_ptr<Backend> create_backend(const Device& device);

/// The device on which to run a job. For a GPU and a job that `is_small`, that is the CPU with the
/// same thread count, unless FABIA_CUDA_EXECUTOR is set. Otherwise it is `device`.
Device select_device(const Device& device, bool is_small);

}  // namespace fabia
