#include "relational/data/interactions.hpp"

#include <climits>
#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::relational {
namespace {

// Upper estimates of the memory that a fit needs.
constexpr double kBytesPerId = 1000;
constexpr double kBytesPerPair = 100;

void validate_pairs(std::string_view name, const std::vector<Pair>& pairs, Pair shape) {
  constexpr std::size_t kMaxPairCount = INT_MAX / 4;
  require(pairs.size() <= kMaxPairCount, name, " has ", pairs.size(), " pairs; the limit is ",
          kMaxPairCount);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [left, right] = pairs[i];
    require(left >= 0 && left < shape.left && right >= 0 && right < shape.right, name, "[", i,
            "] is (", left, ", ", right, "), outside the shape ", shape.left, " x ", shape.right);
  }
}

ValueScale compute_value_scale(const std::vector<double>& values) {
  const double min_value = std::ranges::min(values), max_value = std::ranges::max(values);
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double sum_of_squares = 0;
  for (const double value : values) sum_of_squares += (value - mean) * (value - mean);
  const bool is_constant = min_value == max_value || sum_of_squares == 0;
  return {mean, is_constant ? 1 : std::sqrt(sum_of_squares / values.size()), min_value, max_value};
}

/// Sorts `pairs`, and drops self-loops, duplicates and the pairs of `excluded`, which is sorted.
std::vector<Pair> canonicalize_pairs(int node_count, const std::vector<Pair>& pairs,
                                     bool is_symmetric, const std::vector<Pair>& excluded = {}) {
  const auto orient_pair = [&](std::size_t i) {
    const auto [left, right] = pairs[i];
    return is_symmetric && left > right ? Pair{right, left} : pairs[i];
  };
  CsrMatrix<int> neighbors(
      node_count, node_count, pairs.size(), [&](auto i) { return orient_pair(i).left; },
      [&](auto i) { return orient_pair(i).right; });
  std::vector<Pair> result;
  auto next_excluded = excluded.begin();
  for (int node = 0; node < node_count; ++node) {
    std::ranges::sort(neighbors[node]);
    for (const int neighbor : neighbors[node]) {
      const Pair pair{node, neighbor};
      while (next_excluded != excluded.end() && *next_excluded < pair) ++next_excluded;
      const bool is_excluded = next_excluded != excluded.end() && *next_excluded == pair;
      const bool is_duplicate = !result.empty() && result.back() == pair;
      if (node != neighbor && !is_excluded && !is_duplicate) result.push_back(pair);
    }
  }
  return result;
}

template <class GetValue>
SparseMatrix build_csr(Pair shape, std::span<const Pair> pairs, bool is_symmetric,
                       GetValue get_value) {
  // The mirrored pairs come first, so that sorted pairs give sorted rows.
  const std::size_t mirrored_count = is_symmetric ? pairs.size() : 0;
  return SparseMatrix(
      shape.left, shape.right, mirrored_count + pairs.size(),
      [&](auto i) { return i < mirrored_count ? pairs[i].right : pairs[i - mirrored_count].left; },
      [&](auto i) {
        if (i < mirrored_count) return SparseEntry{pairs[i].left, get_value(i)};
        return SparseEntry{pairs[i - mirrored_count].right, get_value(i - mirrored_count)};
      });
}

}  // namespace

Interactions Interactions::from_ratings(const Ratings& ratings) {
  const std::size_t rating_count = ratings.pairs.size();
  require(rating_count > 0, "there are no ratings");
  require(ratings.values.size() == rating_count, "ratings has ", rating_count, " pairs but ",
          ratings.values.size(), " values");
  const int user_count = require_between("users", ratings.users, 1, kMaxIdCount);
  const int item_count = require_between("items", ratings.items, 1, kMaxIdCount);
  validate_pairs("ratings", ratings.pairs, {user_count, item_count});
  require_memory(kBytesPerId * (user_count + item_count) + kBytesPerPair * rating_count,
                 concat("a model of ", user_count, " users and ", item_count, " items"));
  for (std::size_t i = 0; i < rating_count; ++i) {
    require(std::abs(ratings.values[i]) < 1e100, "rating ", i, " is ", ratings.values[i],
            "; ratings must be finite and below 1e100 in magnitude, so omit the missing ones");
  }

  const ValueScale value_scale = compute_value_scale(ratings.values);
  Interactions result{.row_count = user_count,
                      .column_count = item_count,
                      .is_symmetric = false,
                      .unlisted_policy = UnlistedPolicy::kUnobserved,
                      .value_scale = value_scale};
  constexpr random::Key kShuffleKey = 1;
  for (std::size_t i = 0; i < rating_count; ++i) {
    const std::size_t source = random::permute(kShuffleKey, i, rating_count);
    result.pairs.push_back(ratings.pairs[source]);
    result.values.push_back(
        static_cast<float>((ratings.values[source] - value_scale.offset) / value_scale.scale));
  }
  return result;
}

Interactions Interactions::from_graph(const Graph& graph, bool is_directed) {
  const int node_count = require_between("nodes", graph.nodes, 0, kMaxIdCount);
  validate_pairs("edges", graph.edges, {node_count, node_count});
  validate_pairs("missing", graph.missing, {node_count, node_count});
  require_memory(
      kBytesPerId * node_count + kBytesPerPair * (graph.edges.size() + graph.missing.size()),
      concat("a model of ", node_count, " nodes"));

  Interactions result{.row_count = node_count,
                      .column_count = node_count,
                      .is_symmetric = !is_directed,
                      .unlisted_policy = UnlistedPolicy::kZero,
                      .missing_pairs = canonicalize_pairs(node_count, graph.missing, !is_directed)};
  result.pairs = canonicalize_pairs(node_count, graph.edges, !is_directed, result.missing_pairs);
  require(!result.pairs.empty(), "the graph has no edges, apart from self-loops and missing pairs");
  result.values.assign(result.pairs.size(), 1);
  return result;
}

SparseMatrix Interactions::to_csr() const {
  return build_csr({row_count, column_count}, pairs, is_symmetric,
                   [&](auto i) { return values[i]; });
}

SparseMatrix Interactions::to_csr_with_unseen(std::size_t held_out_count) const {
  return build_csr(get_shape_with_unseen(), std::span(pairs).first(pairs.size() - held_out_count),
                   is_symmetric, [&](auto i) { return values[i]; });
}

SparseMatrix Interactions::missing_to_csr() const {
  return build_csr({row_count, column_count}, missing_pairs, is_symmetric,
                   [](auto) { return 1.0f; });
}

}  // namespace fabia::relational
