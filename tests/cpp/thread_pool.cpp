#include "backend/cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "backend/backend.hpp"
#include "testing.hpp"

using fabia::cpu::ThreadPool;
using namespace std::chrono_literals;

namespace {

constexpr double kUnboundedCycles = fabia::Backend::kUnboundedCycles;

/// Runs `task` on the worker of a two-thread pool: the caller's own task waits for it to finish.
void run_on_worker(const ThreadPool& pool, const std::function<void()>& task) {
  std::atomic<bool> is_finished = false;
  pool.run_host_tasks(2, kUnboundedCycles, [&](int index) {
    if (index == 1) task(), is_finished = true;
    for (int i = 0; i < 10'000 && !is_finished; ++i) std::this_thread::sleep_for(1ms);
  });
}

}  // namespace

TEST(thread_pool_runs_each_task_once) {
  for (const int thread_count : {1, 2, 7}) {
    const ThreadPool pool(thread_count);
    for (int round = 1; round <= 3000; ++round) {
      // Some jobs have more tasks than chunks.
      std::vector<int> run_counts(round % 500 == 0 ? 4000 : round % 23);
      pool.run_host_tasks(run_counts.size(), kUnboundedCycles, [&](int task) {
        if (round % 100 == task) std::this_thread::sleep_for(300us);  // provokes work stealing
        ++run_counts[task];
      });
      CHECK(std::ranges::count(run_counts, 1) == std::ssize(run_counts));
    }
  }
}

TEST(thread_pool_wakes_sleeping_workers) {
  const ThreadPool pool(2);
  for (int round = 0; round < 3; ++round) {
    std::thread::id worker_id = std::this_thread::get_id();
    run_on_worker(pool, [&] { worker_id = std::this_thread::get_id(); });
    CHECK(worker_id != std::this_thread::get_id());
    std::this_thread::sleep_for(20ms);
  }
}

TEST(thread_pool_allows_nested_jobs) {
  std::atomic<int> run_count = 0;
  ThreadPool(2).run_host_tasks(4, kUnboundedCycles, [&](int) {
    ThreadPool(3).run_host_tasks(5, kUnboundedCycles, [&](int) { ++run_count; });
  });
  CHECK(run_count == 20);
}

TEST(host_tasks_use_the_callers_floating_point_mode) {
  volatile float denormal = 1e-40f;
  float result = 0;
  run_on_worker(ThreadPool(2), [&] { result = 2 * denormal; });
  CHECK(result > 0);
}

TEST(host_tasks_rethrow_the_exception_of_the_lowest_index) {
  std::string message;
  try {
    ThreadPool(3).run_host_tasks(9, kUnboundedCycles, [](int task) {
      if (task >= 4) throw std::runtime_error(std::to_string(task));
    });
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  CHECK(message == "4");
}
