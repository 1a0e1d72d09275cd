#include "belief/selection/model_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "belief/inference/evaluator.hpp"
#include "belief/inference/mean_field.hpp"
#include "belief/likelihood/registry.hpp"
#include "belief/selection/validation_split.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

/// The draws of one score, over all rows. They cost about as much as 100 training steps.
constexpr std::int64_t kDrawCount = 32768;
constexpr double kRelativeTolerance = 2e-4;
constexpr double kHeldOutTokenFraction = 0.2;

}  // namespace

double ModelScore::get_mean_log_likelihood() const {
  return std::accumulate(row_scores.begin(), row_scores.end(), 0.0) / row_scores.size();
}

ScoreDifference::ScoreDifference(const ModelScore& score, const ModelScore& reference)
    : mean(score.get_penalized_mean() - reference.get_penalized_mean()),
      tolerance(kRelativeTolerance * std::max(1.0, std::abs(reference.get_penalized_mean()))) {
  const double unpenalized_mean = mean + score.penalty - reference.penalty;
  double sum_of_squares = 0;
  for (std::size_t row = 0; row < score.row_scores.size(); ++row) {
    sum_of_squares +=
        std::pow(score.row_scores[row] - reference.row_scores[row] - unpenalized_mean, 2);
  }
  standard_error = std::sqrt(sum_of_squares) / score.row_scores.size();
}

ModelScorer::ModelScorer(const Data& data, Role role, const TrainingConfig& config,
                         const Device& device)
    : rows_(sample_rows(data, kMaxScoredRowCount, config.seed)),
      options_{.seed = config.seed, .device = device} {
  options_.refine =
      role == kValidation && get_traits(config.likelihood).row_format == RowFormat::kTokens;
  if (!options_.refine) return;
  TokenSplit split = split_tokens(rows_, kHeldOutTokenFraction, config.seed);
  require_parameter(!split.held_out.values.empty(), "validation",
                    "the validation documents are too short to hold out a fifth of their tokens");
  rows_ = std::move(split.observed);
  held_out_tokens_ = std::move(split.held_out);
}

ModelScore ModelScorer::score_network(Backend& backend, const Network& network,
                                      double penalty) const {
  if (held_out_tokens_) {
    const MeanFieldInference inference(backend, network.download_parameters(backend));
    return {inference.score_held_out_tokens(rows_, *held_out_tokens_, options_), penalty};
  }
  // If equal rows got equal samples, the standard error of a difference would omit their noise.
  const Evaluator evaluator(network, options_, RandomKeyPolicy::kContentAndRowIndex);
  return {evaluator.compute_importance_estimate(rows_, ceil_div(kDrawCount, rows_.rows())),
          penalty};
}

Array ModelScorer::compute_activations(const Network& network, int level) const {
  constexpr int kSampleCount = 4;
  const std::int64_t row_count =
      std::max(kMaxScoredRowCount / 2, std::int64_t{8} * network.get_width(level));
  return Evaluator(network, options_)
      .compute_activations(sample_rows(rows_, row_count, 0), level, kSampleCount);
}

}  // namespace fabia::belief
