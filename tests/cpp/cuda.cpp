// Both CUDA executors against the CPU. All make the same draws, so short runs differ only by
// rounding. Together these tests launch every kernel, so they are the ones to run under a
// sanitizer.
#include <algorithm>
#include <cmath>

#include "scoped_variable.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::testing;

namespace {

struct Executor {
  const char* name;
  double weight_tolerance;
  double score_tolerance;  // nats
};
// Adam normalizes gradients, so rounding can reverse a step of a weight whose gradient is near
// zero.
constexpr Executor kExecutors[] = {{"composed", 5e-4, 1e-4}, {"fused", 2.5e-3, 0.02}};

ScopedVariable select_executor(const char* name) { return {"FABIA_CUDA_EXECUTOR", name}; }

double compute_max_array_difference(const Array& a, const Array& b) {
  return compute_max_difference({a.values.begin(), a.values.end()},
                                {b.values.begin(), b.values.end()});
}

/// Trains on both devices. A low learning rate keeps rounding from changing the draws.
Model check_training_parity(const Executor& executor, const BitTable& data, TrainOptions options) {
  const ScopedVariable variable = select_executor(executor.name);
  options.learning_rate = 0.001;
  const Model expected = train(data, options);
  options.device = get_gpu_or_skip();
  const Model actual = train(data, options);
  CHECK(actual.parameters().unit_ids == expected.parameters().unit_ids);
  CHECK(std::abs(actual.provenance().history.back().gfic -
                 expected.provenance().history.back().gfic) < 0.005);
  for (const auto layers : {&Parameters::generative, &Parameters::recognition}) {
    for (std::size_t layer = 0; layer < (expected.parameters().*layers).size(); ++layer) {
      CHECK(compute_max_array_difference((actual.parameters().*layers)[layer].weights,
                                         (expected.parameters().*layers)[layer].weights) <
            executor.weight_tolerance);
    }
  }
  return actual;
}

/// Multiplies the generative weights of the data so that the largest has this magnitude.
Model scale_weights(const Model& model, float max_weight) {
  Parameters parameters = model.parameters();
  std::vector<float>& weights = parameters.generative[0].weights.values;
  const float factor =
      max_weight / std::abs(std::ranges::max(weights, {}, [](float x) { return std::abs(x); }));
  for (float& weight : weights) weight *= factor;
  return Model(parameters, model.provenance());
}

}  // namespace

TEST(cuda_training_steps_match_the_cpu) {
  for (const Executor& executor : kExecutors) {
    for (const Estimator estimator : {Estimator::kLocal, Estimator::kNvil, Estimator::kVimco}) {
      check_training_parity(
          executor, make_planted_table(90, 150),
          {.hidden = {{19, 5}}, .estimator = estimator, .steps = 7, .batch_size = 37});
      check_training_parity(
          executor, make_planted_table(90, 9),
          {.hidden = {{3}}, .estimator = estimator, .steps = 2, .batch_size = 2051});
    }
  }
}

TEST(cuda_training_after_pruning_matches_the_cpu) {
  for (const Executor& executor : kExecutors) {
    const Model model =
        check_training_parity(executor, make_planted_table(90, 13),
                              {.hidden = {{16}}, .steps = 107, .prune_threshold = {0.495}});
    CHECK(model.hidden().size() == 1 && model.hidden()[0] < 16);
  }
}

TEST(cuda_fused_training_does_not_depend_on_the_steps_per_call) {
  const ScopedVariable variable = select_executor("fused");
  const BitTable data = make_planted_table(90, 40);
  for (const Estimator estimator : {Estimator::kLocal, Estimator::kNvil}) {
    const TrainOptions options{.hidden = {{19, 5}},
                               .estimator = estimator,
                               .steps = 6,
                               .batch_size = 37,
                               .device = get_gpu_or_skip()};
    Trainer trainer(data, options);
    for (const int step_count : {1, 3, 2}) trainer.advance(step_count);
    const Model expected = train(data, options), actual = trainer.model();
    CHECK(are_bitwise_equal(actual.parameters(), expected.parameters()));
    CHECK(actual.provenance().history.back().gfic == expected.provenance().history.back().gfic);
  }
}

TEST(cuda_scores_match_the_cpu) {
  const ScoreOptions gpu{.device = get_gpu_or_skip()};
  const BitTable data = make_planted_table(21, 35);
  for (const std::vector<std::int64_t>& hidden :
       {std::vector<std::int64_t>{}, {3, 2}, {37, 33, 4}}) {
    const Model model = train(data, {.hidden = hidden, .select = Selection::kNone, .steps = 50});
    for (const Executor& executor : kExecutors) {
      const ScopedVariable variable = select_executor(executor.name);
      CHECK(compute_max_difference(model.elbo(data, 3, gpu), model.elbo(data, 3)) <
            executor.score_tolerance);
      CHECK(compute_max_difference(model.log_likelihood(data, 37, gpu),
                                   model.log_likelihood(data, 37)) < executor.score_tolerance);
    }
    for (std::size_t layer = 1; layer <= hidden.size(); ++layer) {
      CHECK(compute_max_array_difference(model.transform(data, layer, 5, gpu),
                                         model.transform(data, layer, 5)) < 1e-5);
    }
    CHECK(model.sample(33, gpu).column_means() == model.sample(33).column_means());
  }
}

TEST(cuda_fused_scores_match_the_cpu_with_large_weights) {
  const ScopedVariable variable = select_executor("fused");
  const ScoreOptions gpu{.device = get_gpu_or_skip()};
  const BitTable data = make_planted_table(21, 35);
  const Model trained = train(data, {.hidden = {{19}}, .select = Selection::kNone, .steps = 50});
  // The second is beyond the range of a half, and must not be rounded to one.
  for (const auto& [max_weight, tolerance] : {std::pair{31.0f, 1e-3}, {1e5f, 1e-5}}) {
    const Model model = scale_weights(trained, max_weight);
    const std::vector<double> expected = model.elbo(data, 3);
    CHECK(compute_max_difference(model.elbo(data, 3, gpu), expected) <
          -tolerance * std::ranges::min(expected));
  }
}

TEST(cuda_score_of_a_row_does_not_depend_on_its_batch) {
  const ScoreOptions gpu{.device = get_gpu_or_skip()};
  const Model model = train(make_planted_table(50, 150), {.hidden = {{13}}, .steps = 50});
  // Large batches take the other shapes of the composed layer kernel.
  const BitTable data = make_planted_table(115, 150);
  for (const Executor& executor : kExecutors) {
    const ScopedVariable variable = select_executor(executor.name);
    for (const int sample_count : {18, 19}) {
      const std::vector<double> scores = model.elbo(data, sample_count, gpu);
      CHECK(scores[0] == model.elbo(make_planted_table(1, 150), sample_count, gpu)[0]);
      CHECK(compute_max_difference(scores, model.elbo(data, sample_count)) <
            executor.score_tolerance);
    }
  }
}
