#include <cmath>

#include "testing.hpp"

using namespace fabia;
using namespace fabia::testing;

TEST(training_does_not_depend_on_the_steps_per_advance) {
  const TrainOptions options{.hidden = {{9, 3}}, .steps = 230, .prune_threshold = {0.45}};
  Trainer one_call(make_planted_table(150, 12), options);
  Trainer single_steps(make_planted_table(150, 12), options);
  const Progress final_progress = one_call.advance(1000);
  for (int step = 1; step < 230; ++step) CHECK(single_steps.advance(1).step == step);
  CHECK(!single_steps.done() && single_steps.advance(1).bound == final_progress.bound &&
        single_steps.done());
  CHECK(final_progress.step == 230 && final_progress.hidden != std::vector{9, 3});
  CHECK(are_bitwise_equal(one_call.model().parameters(), single_steps.model().parameters()));
}

TEST(search_does_not_depend_on_the_steps_per_advance) {
  const TrainOptions options{
      .hidden = {{9}}, .steps = 5050, .batch_size = 4, .device = Device::cpu(1)};
  Trainer one_call(make_planted_table(20, 6), options);
  Trainer partial_intervals(make_planted_table(20, 6), options);
  one_call.advance(10'000);
  while (!partial_intervals.done()) partial_intervals.advance(37);
  CHECK(are_bitwise_equal(one_call.model().parameters(), partial_intervals.model().parameters()));
  CHECK(partial_intervals.model().provenance().history.size() == 51);
}

// The expected values come from the baseline instruction set, whose kernels the Python tests check
// against NumPy. Samples are the same everywhere, so a short run differs only by rounding.
TEST(all_instruction_sets_match_the_baseline_values) {
  const struct {
    Estimator estimator;
    bool is_sparse;
    double bound;
    double elbo;
  } cases[] = {{Estimator::kLocal, false, -284.289, -257.372},
               {Estimator::kLocal, true, -140.552, -139.844},
               {Estimator::kNvil, false, -297.224, -273.888},
               {Estimator::kNvil, true, -142.121, -143.091}};
  for (const std::string& name : instruction_sets()) {
    for (const auto& [estimator, is_sparse, bound, elbo] : cases) {
      const Device device = Device::cpu(2, name);
      const BitTable data = make_planted_table(300, 431, is_sparse);
      const Model model = train(data, {.hidden = {{37, 5}},
                                       .estimator = estimator,
                                       .steps = 6,
                                       .batch_size = 261,
                                       .learning_rate = 0.02,
                                       .weight_precision = 1,
                                       .device = device});
      double mean = 0;
      for (const double score : model.elbo(data, 3, {.device = device})) mean += score / 300;

      CHECK(std::abs(model.provenance().history.back().bound - bound) < 0.02);
      CHECK(std::abs(mean - elbo) < 0.05);
      CHECK(model.transform(data, 2, 3, {.device = device}).columns == 5);
      CHECK(model.sample(19, {.device = device}).density() > 0.05);
    }
  }
}
