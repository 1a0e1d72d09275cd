#include "belief/network/resizing.hpp"

#include "belief/training/initialization.hpp"
#include "belief/training/network_optimizer.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::belief;
using namespace fabia::testing;

namespace {

/// A partly trained network, with baselines and Adam moments.
struct Fixture {
  Fixture() {
    loader.set_data(data, statistics);
    optimizer.run_steps(30, schedule);
  }

  /// Makes a unit constant under both p and q, and removes it from `mapping`.
  void remove_as_constant(int level, int unit, bool is_on) {
    network.recognition[level - 1].bias.value(0, unit) = is_on ? 70 : -70;
    network.generative[level].bias.value(0, unit) = is_on ? 70 : -70;
    std::erase(mapping[level - 1].source_indices, unit);
    mapping[level - 1].means[unit] = is_on;
  }

  Network apply_mapping() { return resize_network(*backend, network, mapping); }
  Parameters download(const Network& source) { return source.download_parameters(*backend); }
  std::vector<double> compute_elbo(const Network& source) {
    return Model(download(source)).elbo(data);
  }

  Parameters train_further(const Network& source) {
    optimizer.create_for_network(source).run_steps(5, schedule);
    return download(source);
  }

  BitTable data = make_planted_table(40, 21);
  TrainingConfig config{{.hidden = {{33, 17, 4}}, .estimator = Estimator::kNvil, .batch_size = 20},
                        data.rows(),
                        data.columns()};
  ObservedLayer observed = config.create_observed_layer();
  ColumnStatistics statistics{observed, data, Device::cpu()};
  LearningRateSchedule schedule{.rate = 0.02};
  std::unique_ptr<Backend> backend = create_backend(Device::cpu());
  TrainingLoader loader{*backend, observed, config.batch_size, config.estimator, config.seed};
  NetworkOptimizer optimizer{*backend, loader, config,
                             create_initial_network(*backend, statistics, config), 0};
  const Network& network = optimizer.get_network();
  NetworkMapping mapping = make_identity_mapping(network);
};

}  // namespace

TEST(removing_constant_units_preserves_scores) {
  Fixture f;
  f.remove_as_constant(1, 0, true);
  f.remove_as_constant(1, 20, false);
  f.remove_as_constant(2, 5, true);
  f.remove_as_constant(3, 3, false);
  const Network resized = f.apply_mapping();
  CHECK(resized.get_hidden_widths() == std::vector{31, 16, 3});
  // The samples are the same, because the unit ids select the random streams.
  CHECK(compute_max_difference(f.compute_elbo(resized), f.compute_elbo(f.network)) < 1e-4);
  CHECK(compute_max_difference(Model(f.download(resized)).log_likelihood(f.data, 20),
                               Model(f.download(f.network)).log_likelihood(f.data, 20)) < 1e-4);
}

TEST(resizing_preserves_adam_moments_and_baselines) {
  Fixture f;
  f.remove_as_constant(1, 2, true);
  f.remove_as_constant(2, 0, false);
  const Network& before = f.network;
  const Network after = f.apply_mapping();
  for (const auto member :
       {&Parameter::value, &Parameter::first_moment, &Parameter::second_moment}) {
    const auto is_copied = [&](const DenseLayer& target, int row, int column,
                               const DenseLayer& source, int source_row, int source_column) {
      const float expected = (source.weights.*member)(source_row, source_column);
      return expected != 0 && (target.weights.*member)(row, column) == expected;
    };
    CHECK(is_copied(after.generative[0], 31, 20, before.generative[0], 32, 20));
    CHECK(is_copied(after.generative[1], 15, 1, before.generative[1], 16, 1));
    CHECK(is_copied(after.recognition[1], 2, 0, before.recognition[1], 3, 1));
    CHECK(is_copied(after.baselines[1].hidden, 2, 99, before.baselines[1].hidden, 3, 99));
    CHECK((after.recognition[0].bias.*member)(0, 2) == (before.recognition[0].bias.*member)(0, 3));
    CHECK((after.generative[0].weights.*member).row_count == 32);
  }
}

TEST(an_empty_level_is_removed_with_the_levels_above_it) {
  Fixture f;
  for (int unit = 0; unit < 17; ++unit) f.remove_as_constant(2, unit, unit % 2);
  const Network resized = f.apply_mapping();
  CHECK(resized.get_hidden_widths() == std::vector{33});
  CHECK(resized.baselines.size() == 1);
  const Layer original = f.download(f.network).generative[1];
  float expected_bias = original.bias[7];
  for (int unit = 1; unit < 17; unit += 2) expected_bias += original.weights(unit, 7);
  CHECK(std::abs(f.download(resized).generative[1].bias[7] - expected_bias) < 1e-5);
}

TEST(a_clone_trains_identically_and_shares_no_parameters) {
  Fixture f;
  const Parameters initial = f.download(f.network);
  const Parameters trained_clone = f.train_further(clone_network(*f.backend, f.network));
  CHECK(!are_bitwise_equal(trained_clone, initial));
  CHECK(are_bitwise_equal(f.download(f.network), initial));
  CHECK(are_bitwise_equal(f.train_further(f.network), trained_clone));
}

TEST(merging_a_duplicate_unit_preserves_the_logits_below) {
  Fixture f;
  UnitMapping& mapping = f.mapping[0];
  std::erase(mapping.source_indices, 7);
  mapping.means[2] = 0.3f;
  mapping.means[7] = 0.7f;
  mapping.coefficients = Array(32, 33);
  mapping.coefficients(2, 7) = -1;  // unit 7 is 1 - unit 2
  const Layer before = f.download(f.network).generative[0];
  const Layer after = f.download(f.apply_mapping()).generative[0];
  for (int column = 0; column < 21; ++column) {
    const float removed_weight = before.weights(7, column);
    CHECK(std::abs(after.bias[column] - before.bias[column] - removed_weight) < 1e-5);
    CHECK(std::abs(after.weights(2, column) - before.weights(2, column) + removed_weight) < 1e-6);
    CHECK(after.weights(7, column) == before.weights(8, column));
  }
}

TEST(a_new_level_nearly_preserves_scores_and_is_trained) {
  Fixture f;
  const Network deeper = add_units(*f.backend, f.network, 4, 3, f.config, f.optimizer.get_step());
  CHECK(deeper.get_hidden_widths() == std::vector{33, 17, 4, 3});
  CHECK(deeper.baselines.size() == 4);
  CHECK(compute_max_difference(f.compute_elbo(deeper), f.compute_elbo(f.network)) < 0.1);
  const float initial_weight = deeper.generative[3].weights.value(0, 0);
  CHECK(f.train_further(deeper).generative[3].weights(0, 0) != initial_weight);
}

TEST(new_units_preserve_scores) {
  Fixture f;
  std::vector<int>& sources = f.mapping[0].source_indices;
  sources.insert(sources.begin() + 3, 16, UnitMapping::kNewUnit);
  const Network resized = f.apply_mapping();
  CHECK(resized.get_hidden_widths() == std::vector{49, 17, 4});
  CHECK(compute_max_difference(f.compute_elbo(resized), f.compute_elbo(f.network)) < 1e-4);
}
