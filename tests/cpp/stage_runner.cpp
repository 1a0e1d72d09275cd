#include "backend/cpu/stage_runner.hpp"

#include <stdexcept>

#include "backend/cpu/phase_plan.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::cpu;
using namespace fabia::testing;

namespace {

constexpr double kLargeCycles = 1e7;

}  // namespace

TEST(phase_plan_puts_independent_stages_in_one_phase) {
  int a = 0, b = 0;
  const Stage stage{[](const void*, int, int) {}, &a, sizeof a, 4, kLargeCycles};
  PhasePlan plan;
  plan.add_stage(stage, {{}, {&a}});
  plan.add_stage(stage, {{&a}, {}});
  plan.add_stage(stage, {{}, {&b}});
  plan.add_stage(stage, {{&a, &b}, {}});
  CHECK(plan.phase_count() == 2);
}

TEST(stage_runner_runs_each_step_once_and_in_dependency_order) {
  constexpr int kTaskCount = 13;
  for (const int thread_count : {1, 2, 5}) {
    StageRunner runner{ThreadPool(thread_count)};
    std::vector<int> counts(kTaskCount), sums(kTaskCount);
    const auto submit_step = [&, counts = counts.data(), sums = sums.data()] {
      runner.submit({{}, {counts}}, kTaskCount, kLargeCycles, [=](int i) { ++counts[i]; });
      runner.submit({{counts}, {sums}}, kTaskCount, kLargeCycles,
                    [=](int i) { sums[i] += counts[kTaskCount - 1 - i]; });
    };
    // Covers immediate execution, capture, calibration and replay.
    CapturedGraph graph;
    for (const int step_count : {1, 7, 8, 9, 1100, 30})
      runner.run_repeated(step_count, submit_step, nullptr);
    for (const int step_count : {1, 44}) runner.run_repeated(step_count, submit_step, &graph);
    CHECK(counts == std::vector(kTaskCount, 1200));
    CHECK(sums == std::vector(kTaskCount, 1200 * 1201 / 2));
  }
}

TEST(stage_runner_is_usable_after_an_exception_during_capture) {
  StageRunner runner{ThreadPool(2)};
  CapturedGraph graph;
  try {
    runner.run_repeated(1, [] { throw std::runtime_error("capture failed"); }, &graph);
  } catch (const std::runtime_error&) {
  }
  CHECK(!graph);
  int run_count = 0;
  runner.run_repeated(
      1, [&] { runner.submit({}, 1, 1, [count = &run_count](int) { ++*count; }); }, nullptr);
  CHECK(run_count == 1);
}

// With many threads the kernels split panels into several tasks.
TEST(training_is_bitwise_identical_on_any_thread_count) {
  const BitTable data = make_planted_table(300, 450);
  for (const Estimator estimator : {Estimator::kLocal, Estimator::kNvil, Estimator::kVimco}) {
    TrainOptions options{.hidden = {{70, 20}},
                         .estimator = estimator,
                         .steps = 6,
                         .batch_size = 150,
                         .device = Device::cpu(1)};
    const Model expected = train(data, options);
    for (const int thread_count : {3, 24}) {
      options.device = Device::cpu(thread_count);
      CHECK(are_bitwise_equal(train(data, options).parameters(), expected.parameters()));
    }
  }
}
