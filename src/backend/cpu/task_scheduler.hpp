// The lock-free protocol by which the threads of a pool divide a job.
//
// No cache line has more than one regular writer. The submitting thread publishes a job in one
// line; each thread claims chunks in a line of its own, and counts completed chunks in another,
// which the submitting thread polls. Only work stealing writes to another thread's line.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "backend/cpu/thread_pool.hpp"

namespace fabia::cpu {

class TaskScheduler {
 public:
  explicit TaskScheduler(int thread_count) : threads_(thread_count) {}

  int thread_count() const { return static_cast<int>(threads_.size()); }

  /// Runs on the submitting thread, which has index 0. Returns when every chunk is complete.
  void run_job(const Job& job, int chunks_per_thread);
  /// Runs on each other thread, until `close`.
  void run_worker(int thread_index);

  void close();
  void wait_until_closed() const { is_closed_.wait(false); }

 private:
  /// Two cache lines, because processors prefetch lines in pairs.
  static constexpr int kIsolationBytes = 128;

  /// The chunks [begin, end) that are unclaimed in job number `epoch`. A queue with an earlier
  /// epoch than the current job is full, so submitting a job writes to no queue.
  struct ChunkRange {
    bool operator==(const ChunkRange&) const = default;

    std::uint64_t epoch : 48;
    std::uint64_t begin : 8;
    std::uint64_t end : 8;
  };

  struct ThreadState {
    alignas(kIsolationBytes) std::atomic<ChunkRange> queue{};
    /// Over all jobs, including the chunks that this thread stole.
    alignas(kIsolationBytes) std::atomic<std::uint64_t> completed_count{0};
  };

  void publish(int chunks_per_thread);
  bool is_job_complete() const;
  void run_queue(int thread_index, int owner_index, ChunkRange full_range);
  void steal_chunks(int thread_index, ChunkRange full_range);
  void sleep_until_changed(ChunkRange full_range);

  alignas(kIsolationBytes) std::atomic<ChunkRange> full_range_{};  // of each queue
  Job job_{};

  alignas(kIsolationBytes) std::uint64_t submitted_count_ = 0;  // chunks, over all jobs

  alignas(kIsolationBytes) std::vector<ThreadState> threads_;
  std::atomic<int> is_closed_{false};  // `int`s, on which a futex can wait
  std::atomic<int> wake_count_{0};
  std::atomic<bool> has_sleepers_{false};
};

}  // namespace fabia::cpu
