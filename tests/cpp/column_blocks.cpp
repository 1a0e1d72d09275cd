// An observed layer of several column blocks must behave as the product of their likelihoods.
#include <cmath>

#include "belief/inference/evaluator.hpp"
#include "belief/likelihood/registry.hpp"
#include "belief/training/initialization.hpp"
#include "belief/training/network_optimizer.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::belief;
using namespace fabia::testing;

namespace {

constexpr int kRowCount = 90;
constexpr int kColumnCount = 41;
constexpr int kSplitColumn = 32;

/// Splits the columns into a Bernoulli block and a block of `second_likelihood`.
ObservedLayer make_split_layer(Likelihood second_likelihood) {
  constexpr int kRemainder = kColumnCount - kSplitColumn;
  return ObservedLayer(
      {{0, kSplitColumn, get_traits(Likelihood::kBernoulli).create_model(kSplitColumn, {})},
       {kSplitColumn, kRemainder, get_traits(second_likelihood).create_model(kRemainder, {})}});
}

Data make_table_with_missing() {
  const Data table = make_planted_table(kRowCount, kColumnCount);
  return Data(kRowCount, kColumnCount, [table](std::int64_t row, std::vector<Entry>& entries) {
    table.read(row, entries);
    entries.push_back({row % kColumnCount, NAN});
  });
}

/// Returns the bound and all gradients of the first step.
std::vector<double> compute_first_step(const Data& data, const TrainingConfig& config,
                                       const ObservedLayer& observed) {
  const std::unique_ptr<Backend> backend = create_backend(Device::cpu());
  const ColumnStatistics statistics(observed, data, Device::cpu());
  Network network = create_initial_network(*backend, statistics, config);
  network.observed = observed;
  TrainingLoader loader(*backend, observed, config.batch_size, config.estimator, config.seed);
  loader.set_data(data, statistics);
  NetworkOptimizer optimizer(*backend, loader, config, network, 0);
  optimizer.run_steps(1, LearningRateSchedule{});

  std::vector<DenseLayer> layers = network.generative;
  layers.insert(layers.end(), network.recognition.begin(), network.recognition.end());
  for (const Baseline& baseline : network.baselines) layers.push_back(baseline.hidden);
  std::vector<double> values{optimizer.get_bound()};
  for (const DenseLayer& layer : layers) {
    for (const Parameter& parameter : {layer.weights, layer.bias}) {
      const Array gradient = parameter.first_moment.download(*backend);
      values.insert(values.end(), gradient.values.begin(), gradient.values.end());
    }
  }
  return values;
}

}  // namespace

TEST(splitting_a_block_preserves_the_gradients) {
  for (const Data& data :
       {Data(make_planted_table(kRowCount, kColumnCount, true)), make_table_with_missing()}) {
    for (const Estimator estimator : {Estimator::kLocal, Estimator::kNvil, Estimator::kVimco}) {
      const TrainingConfig config({.hidden = {{19, 3}}, .estimator = estimator, .batch_size = 20},
                                  kRowCount, kColumnCount);
      CHECK(compute_max_difference(
                compute_first_step(data, config, config.create_observed_layer()),
                compute_first_step(data, config, make_split_layer(Likelihood::kBernoulli))) < 1e-3);
    }
  }
}

TEST(splitting_a_block_preserves_scores_and_predictions) {
  const Data data = make_table_with_missing();
  const Model model = train(data, {.hidden = {{5}}, .select = Selection::kNone, .steps = 60});
  Network network(*create_backend(Device::cpu()), model.parameters(), Network::Mode::kScoring);
  network.observed = make_split_layer(Likelihood::kBernoulli);
  const Evaluator evaluator(network, {});
  const auto compute_difference = [](const Array& a, const Array& b) {
    return compute_max_difference({a.values.begin(), a.values.end()},
                                  {b.values.begin(), b.values.end()});
  };
  CHECK(compute_max_difference(evaluator.compute_log_likelihood(data, 1),
                               model.log_likelihood(data)) < 1e-4);
  CHECK(compute_difference(evaluator.predict_values(data, 1), model.predict(data)) < 1e-4);
  CHECK(compute_difference(evaluator.compute_activations(data, 1, 1), model.transform(data)) <
        1e-4);
}

TEST(log_likelihoods_of_bernoulli_and_multinomial_blocks_are_summed) {
  const BitTable table = make_planted_table(kRowCount, kColumnCount);
  const Layer zero_logits{Array(0, kColumnCount), std::vector<float>(kColumnCount)};
  Network network(*create_backend(Device::cpu()), {{zero_logits}, {}, {}, table.column_means()},
                  Network::Mode::kScoring);
  network.observed = make_split_layer(Likelihood::kMultinomial);
  std::vector<double> expected(kRowCount, -kSplitColumn * std::log(2));
  for (int row = 0; row < kRowCount; ++row) {
    for (int column = kSplitColumn; column < kColumnCount; ++column)
      expected[row] -= table(row, column) * std::log(kColumnCount - kSplitColumn);
  }
  CHECK(compute_max_difference(Evaluator(network, {}).compute_log_likelihood(table, 1), expected) <
        1e-4);
}

TEST(blocks_must_start_at_a_panel) {
  const auto model = get_traits(Likelihood::kBernoulli).create_model(5, {});
  CHECK_THROWS_AS(ObservedLayer({{0, 5, model}, {5, 5, model}}), InvalidArgument);
}
