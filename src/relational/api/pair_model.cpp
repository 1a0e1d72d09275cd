// Predictions, intervals and rankings of a fitted model.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/validation.hpp"
#include "relational/api/model_state.hpp"
#include "relational/embedding/network_scoring.hpp"

namespace fabia {

using namespace relational;

namespace {

/// Validates an id, and maps Pair::kUnseen to the last row.
int to_row_index(std::string_view side, int id, int row_count) {
  require_parameter(id >= Pair::kUnseen && id < row_count - 1, "pairs", "the ", side,
                    " id of a pair must be between ", Pair::kUnseen, " and ", row_count - 2,
                    ", not ", id);
  return id == Pair::kUnseen ? row_count - 1 : id;
}

PairScores compute_scores(const ModelState& state, std::span<const Pair> pairs,
                          const ScoreOptions& options, bool with_variances = false) {
  const Pair row_counts = state.get_row_counts();
  std::vector<Pair> row_pairs;
  for (const auto [left, right] : pairs) {
    row_pairs.push_back({to_row_index("left", left, row_counts.left),
                         to_row_index("right", right, row_counts.right)});
  }
  if (const auto* const bilinear = std::get_if<BilinearScorer>(&state.scorer))
    return bilinear->score_pairs(row_pairs, with_variances);
  constexpr int kSampleCount = 100;
  return score_pairs(*create_backend(options.device), std::get<PairNetwork>(state.scorer),
                     row_pairs, kSampleCount, options.poll);
}

}  // namespace

PairModel::PairModel(ModelState state) : state_(std::make_shared<ModelState>(std::move(state))) {}

const std::string& PairModel::notes() const { return state_->notes; }
PairModel::Kind PairModel::kind() const { return state_->kind; }
int PairModel::size() const { return state_->size; }
std::string PairModel::summary() const { return state_->summary; }
const Array& PairModel::responsibilities() const { return state_->responsibilities; }

Pair PairModel::shape() const {
  const Pair row_counts = state_->get_row_counts();
  return {row_counts.left - 1, row_counts.right - 1};
}

std::vector<double> PairModel::predict(std::span<const Pair> pairs,
                                       const ScoreOptions& options) const {
  const bool is_graph = state_->get_traits().is_graph;
  std::vector<double> predictions = compute_scores(*state_, pairs, options).means;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [left, right] = pairs[i];
    const bool is_self_loop = is_graph && left == right && left != Pair::kUnseen;
    predictions[i] = is_self_loop ? 0 : state_->value_scale.to_prediction(predictions[i]);
  }
  return predictions;
}

PairModel::Intervals PairModel::interval(std::span<const Pair> pairs, double deviations,
                                         const ScoreOptions& options) const {
  require(state_->get_traits().has_intervals,
          "interval requires a factorization, not a model of kind '", state_->get_traits().name,
          "'");
  require_between("deviations", deviations, 0, 100);
  const auto [means, variances] = compute_scores(*state_, pairs, options, true);
  Intervals intervals;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const double half_width =
        deviations * std::sqrt(state_->noise_variance + std::max(0.0, variances[i]));
    intervals.low.push_back(state_->value_scale.to_prediction(means[i] - half_width));
    intervals.high.push_back(state_->value_scale.to_prediction(means[i] + half_width));
  }
  return intervals;
}

std::vector<int> PairModel::recommend(int user, std::int64_t count,
                                      const ScoreOptions& options) const {
  require(!state_->get_traits().is_graph,
          "recommend requires a model of ratings, not one of kind '", state_->get_traits().name,
          "'");
  require_parameter(count >= 0, "count",
                    "the number of items to recommend must be at least 0, not ", count);
  const auto [user_count, item_count] = shape();
  require_between("user", user, Pair::kUnseen, user_count - 1);
  std::vector<Pair> pairs;
  for (int item = 0; item < item_count; ++item) pairs.push_back({user, item});
  const std::vector<double> scores = compute_scores(*state_, pairs, options).means;

  constexpr int kExcluded = -1;
  std::vector<int> candidates(item_count);
  std::iota(candidates.begin(), candidates.end(), 0);
  if (user != Pair::kUnseen) {
    for (const int item : state_->rated_items[user]) candidates[item] = kExcluded;
  }
  std::erase(candidates, kExcluded);
  const auto end = candidates.begin() + std::min<std::int64_t>(count, std::ssize(candidates));
  std::ranges::partial_sort(candidates, end, {},
                            [&](int item) { return std::pair(-scores[item], item); });
  return {candidates.begin(), end};
}

}  // namespace fabia
