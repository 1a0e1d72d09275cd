#include "backend/cpu/task_scheduler.hpp"

#include <chrono>
#include <thread>

#include "backend/cpu/processor.hpp"

namespace fabia::cpu {
namespace {

/// A worker that has claimed nothing after this long is asleep or descheduled.
constexpr int kSpinsBeforeTakeover = 100;
/// Moving a chunk's data to another core's cache can take longer than the chunk itself.
constexpr int kSpinsBeforeStealing = 1500;
constexpr int kSpinsBeforeYielding = 200;
constexpr std::chrono::milliseconds kSleepTimeout{2};

template <class Condition>
bool spin_until(Condition condition, int spin_count) {
  for (; spin_count > 0; --spin_count) {
    if (condition()) return true;
    pause_cpu();
  }
  return false;
}

/// Returns false after `kSleepTimeout`. Yields, since the awaited thread may need this core.
template <class Condition>
bool poll_until(Condition condition) {
  if (spin_until(condition, kSpinsBeforeYielding)) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSleepTimeout;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return condition();
}

}  // namespace

void TaskScheduler::run_job(const Job& job, int chunks_per_thread) {
  job_ = job;
  publish(chunks_per_thread);
  submitted_count_ += chunks_per_thread * thread_count();
  const ChunkRange full_range = full_range_.load(std::memory_order_relaxed);
  run_queue(0, 0, full_range);

  const auto is_complete = [this] { return is_job_complete(); };
  if (spin_until(is_complete, kSpinsBeforeTakeover)) return;
  for (int owner_index = 1; owner_index < thread_count(); ++owner_index) {
    if (threads_[owner_index].queue.load(std::memory_order_relaxed).epoch < full_range.epoch)
      run_queue(0, owner_index, full_range);
  }
  if (spin_until(is_complete, kSpinsBeforeStealing)) return;
  steal_chunks(0, full_range);
  while (!poll_until(is_complete)) continue;
}

void TaskScheduler::run_worker(int thread_index) {
  ChunkRange full_range{};
  const auto has_new_job = [&] {
    return full_range_.load(std::memory_order_relaxed) != full_range;
  };
  while (true) {
    while (!poll_until(has_new_job)) sleep_until_changed(full_range);
    full_range = full_range_.load(std::memory_order_acquire);
    if (is_closed_.load()) return;
    run_queue(thread_index, thread_index, full_range);
    if (!spin_until(has_new_job, kSpinsBeforeStealing)) steal_chunks(thread_index, full_range);
  }
}

void TaskScheduler::close() {
  is_closed_.store(true);
  is_closed_.notify_all();
  publish(0);
}

void TaskScheduler::publish(int chunks_per_thread) {
  ChunkRange full_range = full_range_.load(std::memory_order_relaxed);
  ++full_range.epoch;
  full_range.end = chunks_per_thread;
  // Sequentially consistent with `sleep_until_changed`: one side sees the other's store.
  full_range_.store(full_range);
  if (!has_sleepers_.load()) return;
  has_sleepers_.store(false);
  ++wake_count_;
  wake_count_.notify_all();
}

void TaskScheduler::sleep_until_changed(ChunkRange full_range) {
  const int wake_count = wake_count_.load();
  has_sleepers_.store(true);
  if (full_range_.load() == full_range) wake_count_.wait(wake_count);
}

bool TaskScheduler::is_job_complete() const {
  std::uint64_t completed_count = 0;
  for (const ThreadState& thread : threads_)
    completed_count += thread.completed_count.load(std::memory_order_acquire);
  return completed_count == submitted_count_;
}

// The owner claims from the front, and other threads from the back. `full_range` may belong to a
// job that has finished, but then no claim succeeds. After a successful claim the job cannot finish
// until this thread reports, so `job_` is safe to read.
void TaskScheduler::run_queue(int thread_index, int owner_index, ChunkRange full_range) {
  std::atomic<ChunkRange>& queue = threads_[owner_index].queue;
  int completed_count = 0;
  ChunkRange observed = queue.load(std::memory_order_relaxed);
  while (observed.epoch <= full_range.epoch) {
    ChunkRange remaining = observed.epoch < full_range.epoch ? full_range : observed;
    if (remaining.begin == remaining.end) break;
    const int chunk_index = thread_index == owner_index ? remaining.begin++ : --remaining.end;
    if (!queue.compare_exchange_weak(observed, remaining, std::memory_order_relaxed)) continue;
    job_.run_chunk(job_.closure, owner_index, chunk_index);
    observed = remaining;
    ++completed_count;
  }
  if (completed_count == 0) return;
  std::atomic<std::uint64_t>& total = threads_[thread_index].completed_count;
  total.store(total.load(std::memory_order_relaxed) + completed_count, std::memory_order_release);
}

void TaskScheduler::steal_chunks(int thread_index, ChunkRange full_range) {
  for (int offset = 1; offset < thread_count(); ++offset)
    run_queue(thread_index, (thread_index + offset) % thread_count(), full_range);
}

}  // namespace fabia::cpu
