// The statistics and the bound of blockmodels, on every device.
#include <algorithm>
#include <cmath>

#include "relational/blockmodel/gaussian_block_likelihood.hpp"
#include "relational/blockmodel/mixture.hpp"
#include "relational/blockmodel/poisson_block_likelihood.hpp"
#include "relational/common/arrays.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::relational;
using namespace fabia::testing;

namespace {

constexpr int kNodeCount = 23;

/// Most edges join an even and an odd node, so simultaneous updates can oscillate.
Graph make_disassortative_graph() {
  Graph graph{.nodes = kNodeCount};
  for (int i = 0; i < kNodeCount; ++i) {
    for (int j = 0; j <= i; ++j) {
      const auto digit = random::mix(i * kNodeCount + j) % 10;
      if (digit < ((i + j) % 2 ? 7 : 1)) graph.edges.push_back({i, j});
      if (digit == 9 || digit == 3) graph.missing.push_back({j, i});
    }
  }
  return graph;
}

Interactions make_links() { return Interactions::from_graph(make_disassortative_graph(), false); }

/// The rows are not normalized.
Matrix sample_responsibilities(Backend& backend, int block_count) {
  Array responsibilities = sample_normal_array(kNodeCount, block_count, 1.5, 1);
  for (float& value : responsibilities.values) value = std::exp(value);
  return Matrix(backend, responsibilities);
}

SparseMatrix make_node_values() {
  return SparseMatrix(
      kNodeCount, 4, 70, [](auto i) { return i % kNodeCount; },
      [](auto i) { return SparseEntry{int(i / kNodeCount), i % kNodeCount % 2 - 0.1f * (i % 7)}; });
}

}  // namespace

TEST(block_statistics_match_a_sum_over_all_pairs_of_nodes) {
  constexpr int kBlockCount = 18;
  const Interactions links = make_links();
  for (const Device& device : get_all_devices()) {
    const auto backend = create_backend(device);
    PoissonBlockLikelihood likelihood(*backend, links);
    Mixture mixture(*backend, kNodeCount, {&likelihood});
    mixture.set_responsibilities(sample_responsibilities(*backend, kBlockCount));
    const Array q = mixture.download_responsibilities();
    const std::vector<float>& degree_factors = likelihood.get_degree_factors();
    for (int k = 0; k < kBlockCount; ++k) {
      for (int l = 0; l < kBlockCount; ++l) {
        PoissonStatistics expected{};
        for (int j = 0; j < kNodeCount; ++j) {
          for (int i = 0; i < j; ++i) {
            if (std::ranges::binary_search(links.missing_pairs, Pair{i, j})) continue;
            const double probability = q(i, k) * q(j, l) + (k == l ? 0 : q(i, l) * q(j, k));
            expected.count += probability * std::ranges::binary_search(links.pairs, Pair{i, j});
            expected.exposure += probability * degree_factors[i] * degree_factors[j];
          }
        }
        CHECK(std::abs(likelihood.get_statistics(k, l).count - expected.count) < 1e-4);
        CHECK(std::abs(likelihood.get_statistics(k, l).exposure - expected.exposure) < 1e-4);
      }
    }
  }
}

TEST(the_mixture_bound_never_decreases_under_sequential_updates) {
  for (const Device& device : get_all_devices()) {
    const auto backend = create_backend(device);
    PoissonBlockLikelihood links(*backend, make_links());
    auto features = GaussianBlockLikelihood::from_features(*backend, make_node_values());
    auto ratings = GaussianBlockLikelihood::from_ratings(*backend, make_node_values());
    for (const auto& likelihoods :
         std::vector<std::vector<BlockLikelihood*>>{{&links}, {&links, &features, &ratings}}) {
      Mixture mixture(*backend, kNodeCount, likelihoods);
      mixture.set_responsibilities(sample_responsibilities(*backend, 3));
      const double initial_bound = mixture.compute_bound();
      for (int step = 0; step < 4 * kNodeCount; ++step) {
        const double previous_bound = mixture.compute_bound();
        mixture.update_rows(step % kNodeCount, step % kNodeCount + 1);
        CHECK(mixture.compute_bound() > previous_bound - 2e-4);
      }
      CHECK(mixture.compute_bound() > initial_bound + 1);
    }
  }
}

TEST(a_merge_changes_a_likelihood_bound_by_the_predicted_gain) {
  const auto backend = create_backend(Device::cpu(1));
  PoissonBlockLikelihood links(*backend, make_links());
  auto ratings = GaussianBlockLikelihood::from_ratings(*backend, make_node_values());
  for (BlockLikelihood* const likelihood : std::vector<BlockLikelihood*>{&links, &ratings}) {
    Mixture mixture(*backend, kNodeCount, {likelihood});
    mixture.set_responsibilities(sample_responsibilities(*backend, 4));
    HostMatrix gains(4, 4);
    likelihood->add_merge_gains(gains);
    const double previous_bound = likelihood->compute_bound();
    const HostMatrix merge_matrix =
        HostMatrix::generate(4, 3, [](int k, int target) { return target == (k == 3 ? 1 : k); });
    const Matrix responsibilities(*backend, mixture.download_responsibilities());
    likelihood->update_statistics(multiply(*backend, responsibilities, merge_matrix), {});
    CHECK(std::abs(likelihood->compute_bound() - previous_bound - gains(1, 3)) < 1e-3);
  }
}

TEST(log_gamma_and_digamma_match_lgamma_and_its_derivative) {
  for (const double x : {1e-3, 0.5, 1.0, 6.9, 7.0, 123.4, 1e7}) {
    CHECK(std::abs(log_gamma(x) - std::lgamma(x)) < 1e-8 * (1 + x));
    const double difference = std::lgamma(x * (1 + 1e-5)) - std::lgamma(x * (1 - 1e-5));
    CHECK(std::abs(digamma(x) * 2e-5 * x - difference) < 1e-10 * (1 + x));
  }
}

TEST(blockmodel_finds_the_blocks_of_a_disassortative_graph_and_predicts_its_links) {
  const PairModel model = blockmodel(make_disassortative_graph());
  CHECK(model.size() == 2);
  CHECK(model.responsibilities().rows == kNodeCount);
  const std::vector<Pair> pairs{{0, 1}, {0, 2}, {3, 3}, {Pair::kUnseen, 0}};
  const std::vector<double> probabilities = model.predict(pairs);
  CHECK(probabilities[0] > probabilities[3]);
  CHECK(probabilities[3] > probabilities[1]);
  CHECK(probabilities[2] == 0);
}

TEST(a_blockmodel_round_trips_through_bytes) {
  const PairModel model = blockmodel(make_disassortative_graph());
  const std::string bytes = model.to_bytes("node ids");
  const PairModel loaded = PairModel::from_bytes(bytes);
  const std::vector<Pair> pairs{{0, 1}, {0, 2}, {Pair::kUnseen, 0}};
  CHECK(loaded.predict(pairs) == model.predict(pairs));
  CHECK(loaded.notes() == "node ids");
  CHECK(loaded.to_bytes() == bytes);
  CHECK_THROWS_AS(PairModel::from_bytes(bytes.substr(0, bytes.size() - 1)), BadModelFile);
}
