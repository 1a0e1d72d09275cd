// The conversion of graphs to Interactions, and the samplers that read them.
#include "relational/data/interactions.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "relational/common/arrays.hpp"
#include "relational/data/observed_pair_sampler.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::relational;

TEST(a_graph_loses_its_self_loops_duplicate_edges_and_missing_edges) {
  const Graph graph{.nodes = 4,
                    .edges = {{3, 1}, {2, 2}, {1, 0}, {1, 3}, {0, 2}, {1, 0}, {2, 1}},
                    .missing = {{2, 0}, {3, 3}, {2, 1}}};
  const Interactions undirected = Interactions::from_graph(graph, false);
  CHECK(undirected.pairs == std::vector<Pair>{{0, 1}, {1, 3}});
  CHECK(undirected.missing_pairs == std::vector<Pair>{{0, 2}, {1, 2}});
  const SparseMatrix adjacency = undirected.to_csr();
  std::vector<int> columns;
  for (const SparseEntry& entry : adjacency.entries) columns.push_back(entry.index);
  CHECK(columns == std::vector{1, 0, 3, 1});
  CHECK(adjacency.row_offsets == std::vector<std::int64_t>{0, 1, 3, 3, 4});

  const Interactions directed = Interactions::from_graph(graph, true);
  CHECK(directed.pairs == std::vector<Pair>{{0, 2}, {1, 0}, {1, 3}, {3, 1}});
}

TEST(the_batches_of_ratings_partition_the_pairs) {
  Ratings ratings{.users = 9, .items = 7};
  for (int i = 0; i < 47; ++i) {
    ratings.pairs.push_back({i / 7, i % 7});
    ratings.values.push_back(i % 5);
  }
  const Interactions interactions = Interactions::from_ratings(ratings);
  const auto backend = create_backend(Device::cpu(1));
  ObservedPairSampler sampler(*backend, interactions);
  for (const int held_out_batch_count : {1, 0}) {
    const auto held_out_count = sampler.hold_out_batches(held_out_batch_count);
    CHECK(held_out_count == 4u * held_out_batch_count);
    std::vector<Pair> pairs;
    for (const DevicePairBatch& batch : sampler.sample_epoch()) {
      CHECK(batch.size() <= sampler.get_max_batch_size());
      const auto left = batch.left.indices.download(*backend);
      const auto right = batch.right.indices.download(*backend);
      for (int i = 0; i < batch.size(); ++i) pairs.push_back({left[i], right[i]});
    }
    CHECK(std::ranges::equal(pairs, std::span(interactions.pairs).subspan(held_out_count)));
  }
}

TEST(the_weights_of_negative_samples_sum_to_the_number_of_non_edges) {
  const auto backend = create_backend(Device::cpu(1));
  for (const bool is_directed : {false, true}) {
    Graph graph{.nodes = 500};
    for (int i = 0; i < 20'000; ++i)
      (i % 4 ? graph.edges : graph.missing).push_back({i % 100, i / 40});
    std::set<Pair> listed_pairs;
    for (const auto* const pairs : {&graph.edges, &graph.missing}) {
      for (const auto [left, right] : *pairs) {
        listed_pairs.insert({left, right});
        if (!is_directed) listed_pairs.insert({right, left});
      }
    }
    const Interactions links = Interactions::from_graph(graph, is_directed);
    const auto sampler = create_pair_sampler(*backend, links, 0);
    sampler->sample_epoch();
    const PairBatch& batch = sampler->get_last_batch();
    double edge_weight = 0, non_edge_weight = 0;
    int invalid_sample_count = 0;
    for (int i = 0; i < batch.size(); ++i) {
      const Pair pair = batch.get_pair(i);
      (batch.values[i] ? edge_weight : non_edge_weight) += batch.weights[i];
      invalid_sample_count +=
          !batch.values[i] && (pair.left == pair.right || listed_pairs.contains(pair));
    }
    CHECK(invalid_sample_count == 0);
    CHECK(batch.size() < links.count_node_pairs() / 2 + edge_weight);
    CHECK(edge_weight == links.pairs.size());
    const double non_edge_count =
        links.count_node_pairs() - edge_weight - links.missing_pairs.size();
    CHECK(std::abs(non_edge_weight / non_edge_count - 1) < 0.005);
  }
}

TEST(normal_samples_have_the_first_four_moments_of_a_standard_normal) {
  const Array samples = sample_normal_array(300, 300, 1, 5);
  for (const auto& moment : {std::pair{1, 0.0}, {2, 1.0}, {3, 0.0}, {4, 3.0}}) {
    const int order = moment.first;
    double mean = 0;
    for (const float sample : samples.values)
      mean += std::pow(sample, order) / samples.values.size();
    CHECK(std::abs(mean - moment.second) < 0.01 * order * order);
  }
}
