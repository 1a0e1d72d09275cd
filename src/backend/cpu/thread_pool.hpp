// The threads on which CPU kernels and host tasks run.
//
// The calling thread runs the algorithm, while the threads of a long-lived OpenMP region wait for
// jobs. Each thread starts on its own part of a job, so it touches the same data in every step, and
// then steals. A job never waits for a thread that has claimed no work. OpenMP's barriers do, which
// costs tens of milliseconds each when cores are oversubscribed.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>

namespace fabia::cpu {

/// Work that is divided into an equal number of chunks for each thread. It must not throw.
struct Job {
  void (*run_chunk)(const void* closure, int owner_index, int chunk_index);
  /// Stored inline, so that a worker receives the whole job in one cache line.
  alignas(void*) std::byte closure[48];
};

/// Runs the tasks [begin, end). It must not throw.
using RangeFunction = void (*)(const void* closure, int begin, int end);

class ThreadPool {
 public:
  static constexpr int kMaxThreadCount = 1024;
  static constexpr int kMaxChunksPerThread = 255;
  static int get_default_thread_count();

  explicit ThreadPool(int thread_count) : thread_count_(thread_count) {}

  int thread_count() const { return thread_count_; }
  /// False for one thread, and inside an OpenMP region, whose threads already occupy the cores.
  bool is_parallel() const;

  /// Calls `run_chunk(owner_index, chunk_index)` once for each thread index and each `chunk_index`
  /// below `chunks_per_thread`. A chunk runs on its owner unless it is stolen.
  template <class RunChunk>
  void run_chunks(int chunks_per_thread, const RunChunk& run_chunk) const {
    static_assert(std::is_trivially_copyable_v<RunChunk> &&
                  sizeof run_chunk <= sizeof Job::closure);
    Job job{};
    job.run_chunk = [](const void* closure, int owner_index, int chunk_index) {
      (*static_cast<const RunChunk*>(closure))(owner_index, chunk_index);
    };
    std::memcpy(job.closure, &run_chunk, sizeof run_chunk);
    run_job(job, chunks_per_thread);
  }

  /// Calls `run_range` on ranges that partition [0, task_count).
  void run_ranges(int task_count, RangeFunction run_range, const void* closure) const;

  /// Implements `Backend::run_host_tasks`, for any backend.
  void run_host_tasks(int task_count, double cycles, const std::function<void(int)>& task) const;

 private:
  void run_job(const Job& job, int chunks_per_thread) const;

  int thread_count_;
};

}  // namespace fabia::cpu
