// Runs the stages of CPU kernels: one at a time as they are submitted, or from a `PhasePlan`.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include "backend/backend.hpp"
#include "backend/cpu/stage.hpp"
#include "backend/cpu/thread_pool.hpp"

namespace fabia::cpu {

class PhasePlan;

class StageRunner {
 public:
  explicit StageRunner(const ThreadPool& pool) : pool_(pool) {}

  int get_thread_count() const;

  /// Submits `task(i)` for each i in [0, task_count), to run in any order. `task` may run later and
  /// repeatedly, so it must capture by value and read backend memory only when it runs. It must not
  /// throw. `cycles` is a rough total cost.
  template <class Task>
  FABIA_METHOD void submit(const MemoryAccess& access, int task_count, double cycles,
                           const Task& task) {
    static_assert(std::is_trivially_copyable_v<Task> && alignof(Task) <= alignof(std::max_align_t));
    const auto run_tasks = [](const void* closure, int begin, int end) {
      for (int index = begin; index < end; ++index) (*static_cast<const Task*>(closure))(index);
    };
    submit_stage({run_tasks, &task, sizeof task, task_count, cycles}, access);
  }

  /// Implements `Backend::run_repeated`.
  void run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                    CapturedGraph* captured_graph);

 private:
  void submit_stage(const Stage& stage, const MemoryAccess& access);
  CapturedGraph capture_plan(const std::function<void()>& body);
  void run_steps(std::int64_t step_count, const std::function<void()>& run_step);

  ThreadPool pool_;
  PhasePlan* capturing_plan_ = nullptr;
  bool is_data_distributed_ = false;  // over the threads' caches, by some stage so far
  bool is_serial_faster_ = false;     // in the last calibration
  std::int64_t steps_until_calibration_ = 0;
};

}  // namespace fabia::cpu
