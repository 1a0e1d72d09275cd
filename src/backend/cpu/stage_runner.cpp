#include "backend/cpu/stage_runner.hpp"

#include <algorithm>
#include <chrono>
#include <memory>

#include "backend/cpu/phase_plan.hpp"
#include "backend/cpu/processor.hpp"

namespace fabia::cpu {

int StageRunner::get_thread_count() const { return pool_.thread_count(); }

void StageRunner::submit_stage(const Stage& stage, const MemoryAccess& access) {
  if (stage.task_count == 0) return;
  if (capturing_plan_) return capturing_plan_->add_stage(stage, access);

  const bool is_large =
      stage.task_count > 1 &&
      stage.cycles >= (is_data_distributed_ ? kMinCyclesOnceDistributed : kMinCyclesToDistribute);
  is_data_distributed_ |= is_large;

  if (!is_large || is_serial_faster_) return stage.run_serially();
  pool_.run_ranges(stage.task_count, stage.run_tasks, stage.closure);
}

void StageRunner::run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                               CapturedGraph* captured_graph) {
  constexpr int kMinRepeatsToCapture = 8;  // planning costs about as much as a small step
  const FloatModeGuard float_mode = flush_denormals();
  if (!pool_.is_parallel() || (!captured_graph && repeat_count < kMinRepeatsToCapture)) {
    for (; repeat_count > 0; --repeat_count) body();
    return;
  }
  CapturedGraph temporary_graph;
  CapturedGraph& graph = captured_graph ? *captured_graph : temporary_graph;
  if (!graph) graph = capture_plan(body);
  const auto& plan = *static_cast<const PhasePlan*>(graph.get());

  is_data_distributed_ |= plan.get_max_parallel_cycles() >= kMinCyclesToDistribute;
  run_steps(repeat_count, [&] {
    is_data_distributed_ && !is_serial_faster_ ? plan.run_in_parallel(pool_) : plan.run_serially();
  });
}

CapturedGraph StageRunner::capture_plan(const std::function<void()>& body) {
  const auto plan = std::make_shared<PhasePlan>();
  capturing_plan_ = plan.get();
  try {
    body();
  } catch (...) {
    capturing_plan_ = nullptr;
    throw;
  }
  capturing_plan_ = nullptr;
  plan->assign_tasks(pool_.thread_count());
  return plan;
}

// Whether a short step gains from threads depends on the latency between their cores, which changes
// as the threads migrate. So it is periodically timed both in parallel and serially.
void StageRunner::run_steps(std::int64_t step_count, const std::function<void()>& run_step) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTimedStepCount = 4;  // the first one moves the data
  constexpr int kCalibrationInterval = 1000;
  constexpr std::chrono::microseconds kAlwaysParallelDuration{150};
  const auto measure_min_duration = [&](bool is_serial) {
    is_serial_faster_ = is_serial;
    auto min_duration = Clock::duration::max();
    for (int i = 0; i < kTimedStepCount; ++i, --step_count) {
      const auto start = Clock::now();
      run_step();
      min_duration = std::min(min_duration, Clock::now() - start);
    }
    return min_duration;
  };
  steps_until_calibration_ -= step_count;
  if (is_data_distributed_ && steps_until_calibration_ <= 0 && step_count >= 2 * kTimedStepCount) {
    steps_until_calibration_ = kCalibrationInterval;
    const auto parallel_duration = measure_min_duration(false);
    is_serial_faster_ = parallel_duration < kAlwaysParallelDuration &&
                        measure_min_duration(true) < parallel_duration;
  }
  for (; step_count > 0; --step_count) run_step();
}

}  // namespace fabia::cpu
