#include "belief/inference/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "belief/common/limits.hpp"
#include "belief/inference/parallel_scoring.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

/// Running statistics of one row's values of log p - log q.
struct LogWeightSummary {
  void add_batch(int count, double mean, double batch_max_value, double batch_sum_exp) {
    sum += count * mean;
    const double new_max_value = std::max(max_value, batch_max_value);
    sum_exp = sum_exp * std::exp(max_value - new_max_value) +
              batch_sum_exp * std::exp(batch_max_value - new_max_value);
    max_value = new_max_value;
  }
  double get_log_sum_exp() const { return max_value + std::log(sum_exp); }

  double sum = 0;
  double max_value = -INFINITY;
  double sum_exp = 0;  // of value - max_value
};

/// Returns `compute_score` of each row's summary.
std::vector<double> score_rows(
    const Network& network, const Data& data, const ScoringRequest& request,
    const ScoreOptions& options,
    const std::function<double(const LogWeightSummary&)>& compute_score) {
  require_memory((sizeof(LogWeightSummary) + sizeof(double)) * 1.0 * data.rows(),
                 concat("scoring ", data.rows(), " rows"));
  std::vector<LogWeightSummary> summaries(data.rows());
  for_each_scoring_batch(network, data, request, options, [&](ScoringBatchIterator& iterator) {
    Backend& backend = iterator.get_backend();
    const ScoringLayout& layout = iterator.get_layout();
    const Matrix batch_summary(backend, layout.rows_per_batch, SummarizeSamples::kColumnCount);
    return [&, batch_summary](const BatchRange& range) {
      backend.run_once(SummarizeSamples{iterator.compute_log_weights(), layout.samples_per_batch,
                                        range.sample_count, batch_summary});
      const Array values = batch_summary.download(backend);
      for (int row = 0; row < range.row_count; ++row) {
        summaries[range.first_row + row].add_batch(
            range.sample_count, values(row, SummarizeSamples::kMean),
            values(row, SummarizeSamples::kMaxValue), values(row, SummarizeSamples::kSumExp));
      }
    };
  });
  std::vector<double> scores(data.rows());
  std::ranges::transform(summaries, scores.begin(), compute_score);
  return scores;
}

/// Adds the sum of each row's draws in `draws` to its row of `totals`.
void accumulate_draws(const Array& draws, int samples_per_batch, const BatchRange& range,
                      Array& totals) {
  for (int row = 0; row < range.row_count; ++row) {
    std::vector<double> sums(draws.columns);
    for (int sample = 0; sample < range.sample_count; ++sample) {
      const float* const draw = &draws.values[(row * samples_per_batch + sample) * draws.columns];
      for (int unit = 0; unit < draws.columns; ++unit) sums[unit] += draw[unit];
    }
    for (int unit = 0; unit < draws.columns; ++unit)
      totals(range.first_row + row, unit) += sums[unit];
  }
}

}  // namespace

ScoringRequest Evaluator::make_importance_request(std::int64_t sample_count) const {
  return {.sample_count = sample_count,
          .refinement_round_count =
              options_.refine ? ProposalRefiner::compute_round_count(sample_count) : 0,
          .loader_options = {.key_policy = key_policy_}};
}

ScoringRequest Evaluator::make_posterior_request(std::int64_t sample_count) const {
  const int unit_count = network_.get_hidden_unit_count();
  if (unit_count > kMaxExactUnits) return make_importance_request(sample_count);
  return {
      .sample_count = 1 << unit_count, .keeps_samples_together = true, .enumerates_states = true};
}

std::vector<double> Evaluator::compute_elbo(const Data& data, std::int64_t sample_count) const {
  const ScoringRequest request{.sample_count = sample_count,
                               .loader_options = {.key_policy = key_policy_}};
  return score_rows(network_, data, request, options_,
                    [&](const LogWeightSummary& row) { return row.sum / sample_count; });
}

std::vector<double> Evaluator::compute_importance_estimate(const Data& data,
                                                           std::int64_t sample_count) const {
  return score_rows(
      network_, data, make_importance_request(sample_count), options_,
      [&](const LogWeightSummary& row) { return row.get_log_sum_exp() - std::log(sample_count); });
}

std::vector<double> Evaluator::compute_log_likelihood(const Data& data,
                                                      std::int64_t sample_count) const {
  const ScoringRequest request = make_posterior_request(sample_count);
  if (!request.enumerates_states) return compute_importance_estimate(data, sample_count);
  return score_rows(network_, data, request, options_, &LogWeightSummary::get_log_sum_exp);
}

Array Evaluator::predict_values(const Data& data, int sample_count) const {
  require_memory(4.0 * data.rows() * data.columns(), concat("predicting ", data.rows(), " rows"));
  ScoringRequest request = make_posterior_request(sample_count);
  request.keeps_samples_together = request.needs_forward_pass = true;
  Array predictions(data.rows(), data.columns());
  for_each_scoring_batch(network_, data, request, options_, [&](ScoringBatchIterator& iterator) {
    Backend& backend = iterator.get_backend();
    ObservedBatch& observed = iterator.get_pass().observed;
    observed.allocate_output(backend, BlockOutput::kPredictions);
    const Matrix weights(backend, 1, observed.get_draw_count());
    const Matrix batch_predictions(backend, observed.get_row_count(), data.columns());
    return [&, weights, batch_predictions](const BatchRange& range) {
      const MatrixView log_weights = iterator.compute_log_weights();
      backend.run_repeated(1, [&] {
        backend.run(NormalizeImportanceWeights{log_weights, range.sample_count, weights});
        observed.predict_values(backend, weights, batch_predictions);
      });
      batch_predictions.download(backend, range.row_count, &predictions(range.first_row, 0));
    };
  });
  return predictions;
}

Array Evaluator::compute_activations(const Data& data, int level, std::int64_t sample_count) const {
  const int width = network_.get_width(level);
  require_memory(4.0 * data.rows() * width, concat("transforming ", data.rows(), " rows"));
  if (level == 1) sample_count = 1;
  const ScoringRequest request{
      .sample_count = sample_count,
      .needs_forward_pass = true,
      .loader_options = {
          .key_policy = level == 1 ? RandomKeyPolicy::kNone : RandomKeyPolicy::kContent,
          .retains_probabilities = true}};
  Array means(data.rows(), width);
  for_each_scoring_batch(network_, data, request, options_, [&](ScoringBatchIterator& iterator) {
    Backend& backend = iterator.get_backend();
    const ForwardPass& pass = iterator.get_pass();
    const NetworkDescription& network = iterator.get_network();
    const Matrix probabilities = pass.allocate_matrix(backend, level);
    return [&, probabilities](const BatchRange& range) {
      backend.run_repeated(1, [&] {
        pass.sample_latents(backend, network, level - 1);
        const Affine logits =
            pass.apply_layer(backend, network, network.recognition[level - 1], level - 1);
        backend.run(ScoreLayer{.affine = logits, .activations = {.on = probabilities}});
      });
      if (sample_count == 1)
        return probabilities.download(backend, range.row_count, &means(range.first_row, 0));
      accumulate_draws(probabilities.download(backend), iterator.get_layout().samples_per_batch,
                       range, means);
    };
  });
  if (sample_count > 1) {
    for (float& mean : means.values) mean /= static_cast<float>(sample_count);
  }
  return means;
}

}  // namespace fabia::belief
