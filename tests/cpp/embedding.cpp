// The gradients of pair networks and the updates of linear factors, on every device.
#include <cmath>
#include <numeric>

#include "relational/common/arrays.hpp"
#include "relational/embedding/embedding_optimizer.hpp"
#include "relational/embedding/linear_factors.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::relational;
using namespace fabia::testing;
using enum PairFeatureType;

namespace {

constexpr int kEmbeddingCount = 7;
constexpr int kPairCount = 259;  // two partial sums, of unequal length

SparseMatrix make_side_features() {
  return SparseMatrix(
      kEmbeddingCount, 3, 9, [](auto i) { return i % 6; },
      [](auto i) { return SparseEntry{int(i / 3), 0.9f - 0.2f * i}; });
}

PairBatch make_pair_batch(PairLoss loss) {
  PairBatch batch;
  // The last pair of each partial sum has a large weight.
  for (int i = 0; i < kPairCount; ++i) {
    batch.add_pair({i % kEmbeddingCount, i * i % 5}, loss == PairLoss::kBernoulli ? i % 2 : i % 3,
                   i % 43 ? 0.05 : 3);
  }
  batch.index_pairs({kEmbeddingCount, kEmbeddingCount});
  return batch;
}

EmbeddingOptimizer create_optimizer(Backend& backend, const PairNetworkConfig& config) {
  return {backend, config, {.rate = 0}, kPairCount + 1, 1};
}

/// Runs one step and returns its estimate of the bound. The learning rate is zero, so the
/// parameters do not change, and Adam's first moments become the gradients.
double run_step(Backend& backend, EmbeddingOptimizer& optimizer, PairLoss loss) {
  const PairBatch batch = make_pair_batch(loss);
  const DevicePairBatch device_batch(backend, batch);
  optimizer.run_epochs({&device_batch, 1}, 1, 1);
  double bound = optimizer.compute_log_likelihood(batch);
  for (const VariationalParameter* const parameter : optimizer.list_parameters()) {
    const auto [mean, log_sd] = parameter->download(backend);
    const Array precision = parameter->prior_precision.download(backend);
    for (std::size_t i = 0; i < mean.values.size(); ++i) {
      const double variance = log_sd.rows ? std::exp(2.0 * log_sd.values[i]) : 0;
      bound -= precision.values[i % mean.columns] * (std::pow(mean.values[i], 2) + variance) / 2;
      if (log_sd.rows) bound += log_sd.values[i];
    }
  }
  return bound;
}

/// Compares with central differences, along a random direction in each parameter matrix.
void check_gradients(Backend& backend, const PairNetworkConfig& config) {
  constexpr double kStepSize = 3e-3;
  EmbeddingOptimizer optimizer = create_optimizer(backend, config);
  run_step(backend, optimizer, config.loss);
  for (std::size_t i = 0; i < optimizer.list_parameters().size(); ++i) {
    for (const auto member : {&DeviceGaussian::mean, &DeviceGaussian::log_sd}) {
      const Parameter& parameter = optimizer.list_parameters()[i]->*member;
      if (parameter.value.row_count == 0) continue;
      const Array direction =
          sample_normal_array(parameter.value.row_count, parameter.value.column_count, 1, i);
      const auto compute_perturbed_bound = [&](double distance) {
        Array values = parameter.value.download(backend);
        for (std::size_t k = 0; k < values.values.size(); ++k)
          values.values[k] += distance * direction.values[k];
        EmbeddingOptimizer perturbed = create_optimizer(backend, config);
        backend.run_once(GatherSubmatrix{Matrix(backend, values), nullptr, nullptr,
                                         (perturbed.list_parameters()[i]->*member).value});
        return run_step(backend, perturbed, config.loss);
      };
      const Array gradient = parameter.first_moment.download(backend);
      const double derivative = std::inner_product(gradient.values.begin(), gradient.values.end(),
                                                   direction.values.begin(), 0.0);
      const double expected =
          (compute_perturbed_bound(kStepSize) - compute_perturbed_bound(-kStepSize)) /
          (2 * kStepSize);
      CHECK(std::abs(expected - derivative) < 0.01 + 0.005 * std::abs(derivative));
    }
  }
}

}  // namespace

TEST(the_gradients_of_a_rating_network_match_finite_differences) {
  for (const Device& device : get_all_devices()) {
    for (const bool is_variational : {true, false}) {
      check_gradients(*create_backend(device),
                      {.loss = PairLoss::kGaussian,
                       .pair_features = {{kProduct, 3}, {kLeft, 1}, {kRight, 1}, {kIntercept, 1}},
                       .hidden_widths = {18, 3},
                       .side_features = {make_side_features(), SparseMatrix(kEmbeddingCount, 0)},
                       .is_variational = is_variational});
    }
  }
}

TEST(the_gradients_of_a_directed_link_network_match_finite_differences) {
  for (const Device& device : get_all_devices()) {
    check_gradients(*create_backend(device),
                    {.loss = PairLoss::kBernoulli,
                     .pair_features = {{kDistance, 15}, {kIntercept, 1}, {kProduct, 15}, {kSum, 1}},
                     .side_features = {make_side_features()},
                     .is_directed = true,
                     .initial_intercept = -1});
  }
}

TEST(the_gradients_of_a_block_table_network_match_finite_differences) {
  for (const Device& device : get_all_devices()) {
    check_gradients(*create_backend(device),
                    {.loss = PairLoss::kPoisson,
                     .pair_features = {{kDistance, 2}, {kSum, 1}, {kDiagonal, 1}},
                     .hidden_widths = {4},
                     .side_features = {SparseMatrix(kEmbeddingCount, 0)}});
  }
}

TEST(the_linear_bound_never_decreases_and_pruning_preserves_the_predictions) {
  constexpr int kUserCount = 37, kItemCount = 21;
  const Array users = sample_normal_array(kUserCount, 2, 1, 1);
  const Array items = sample_normal_array(kItemCount, 2, 1, 2);
  const Array noise = sample_normal_array(kUserCount, kItemCount, 0.3, 3);
  std::vector<Pair> pairs;
  for (int i = 0; i < kUserCount * kItemCount; i += 1 + i % 2)
    pairs.push_back({i / kItemCount, i % kItemCount});
  const SparseMatrix ratings(
      kUserCount, kItemCount, pairs.size(), [&](auto i) { return pairs[i].left; },
      [&](auto i) {
        const auto [user, item] = pairs[i];
        return SparseEntry{item, (1 + users(user, 0)) * items(item, 0) +
                                     users(user, 1) * items(item, 1) + noise(user, item)};
      });

  for (const Device& device : get_all_devices()) {
    const auto backend = create_backend(device);
    LinearFactors factors(*backend, SparseMatrix(kUserCount, 0), SparseMatrix(kItemCount, 0), 5, 0);
    factors.set_ratings(ratings);
    double previous_bound = -INFINITY;
    for (int i = 0; i < 6; ++i) {
      const double bound = factors.run_iteration(false);
      CHECK(bound > previous_bound - 1e-5);
      previous_bound = bound;
    }
    for (int i = 0; i < 25; ++i) factors.run_iteration(true);

    // The noise variance is the expected squared error under q, which tests the second moments.
    const PairScores scores = factors.create_scorer(true).score_pairs(pairs, true);
    double mean_squared_error = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      mean_squared_error +=
          (std::pow(ratings.entries[i].value - scores.means[i], 2) + scores.variances[i]) /
          pairs.size();
    }
    CHECK(std::abs(mean_squared_error / factors.get_noise_variance() - 1) < 1e-3);

    factors.prune_dimensions();
    CHECK(factors.get_rank() == 2);
    CHECK(compute_max_difference(factors.create_scorer(false).score_pairs(pairs).means,
                                 scores.means) < 0.02);
  }
}
