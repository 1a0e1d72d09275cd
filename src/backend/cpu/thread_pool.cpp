#include "backend/cpu/thread_pool.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "backend/cpu/processor.hpp"
#include "backend/cpu/task_scheduler.hpp"
#include "core/resource_limits.hpp"
#include "core/views.hpp"

namespace fabia::cpu {
namespace {

/// The workers of one submitting thread. Thread 0 of the OpenMP region only keeps the region open:
/// the submitting thread does the work of that index.
class WorkerGroup {
 public:
  explicit WorkerGroup(int thread_count)
      : scheduler(thread_count), region_thread_(&WorkerGroup::run_region, this) {}
  ~WorkerGroup() {
    scheduler.close();
    region_thread_.join();
  }

  TaskScheduler scheduler;

 private:
  void run_region() {
#pragma omp parallel num_threads(scheduler.thread_count())
    {
      const FloatModeGuard float_mode = flush_denormals();
      const int thread_index = omp_get_thread_num();
      thread_index == 0 ? scheduler.wait_until_closed() : scheduler.run_worker(thread_index);
    }
  }

  std::thread region_thread_;
};

thread_local std::unique_ptr<WorkerGroup> idle_workers;

/// Takes ownership of this thread's workers, so that a job nested in a task gets other ones.
std::unique_ptr<WorkerGroup> acquire_workers(int thread_count) {
  // A forked child has none of the threads.
  [[maybe_unused]] static const int registration =
      pthread_atfork([] { idle_workers.reset(); }, nullptr, nullptr);
  if (idle_workers && idle_workers->scheduler.thread_count() == thread_count)
    return std::move(idle_workers);
  return std::make_unique<WorkerGroup>(thread_count);
}

}  // namespace

int ThreadPool::get_default_thread_count() {
  return std::min(
      {omp_get_max_threads(), get_cpu_quota().value_or(kMaxThreadCount), kMaxThreadCount});
}

bool ThreadPool::is_parallel() const { return thread_count_ > 1 && !omp_in_parallel(); }

void ThreadPool::run_job(const Job& job, int chunks_per_thread) const {
  std::unique_ptr<WorkerGroup> workers = acquire_workers(thread_count_);
  workers->scheduler.run_job(job, chunks_per_thread);
  idle_workers = std::move(workers);
}

void ThreadPool::run_ranges(int task_count, RangeFunction run_range, const void* closure) const {
  if (task_count < 2 || !is_parallel()) return run_range(closure, 0, task_count);
  const int chunks_per_thread = std::min(ceil_div(task_count, thread_count_), kMaxChunksPerThread);
  const std::int64_t chunk_count = thread_count_ * chunks_per_thread;
  run_chunks(chunks_per_thread, [=](int owner_index, int chunk_index) {
    const std::int64_t chunk = owner_index * chunks_per_thread + chunk_index;
    // Rounding up gives any extra task to the calling thread, which starts first.
    const int begin = ceil_div(task_count * chunk, chunk_count);
    const int end = ceil_div(task_count * (chunk + 1), chunk_count);
    if (begin < end) run_range(closure, begin, end);
  });
}

void ThreadPool::run_host_tasks(int task_count, double cycles,
                                const std::function<void(int)>& task) const {
  constexpr double kMinParallelCycles = 100'000;
  std::vector<std::exception_ptr> errors(task_count);
  const std::uint64_t caller_mode = get_float_mode();
  const auto run_range = [&](int begin, int end) {
    const FloatModeGuard float_mode(caller_mode);  // a result must not depend on the thread
    for (int index = begin; index < end; ++index) {
      try {
        task(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    }
  };
  const auto invoke = [](const void* closure, int begin, int end) {
    (*static_cast<decltype(&run_range)>(closure))(begin, end);
  };
  cycles < kMinParallelCycles ? run_range(0, task_count)
                              : run_ranges(task_count, invoke, &run_range);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace fabia::cpu
