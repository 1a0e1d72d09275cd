#include "belief/training/training_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "belief/common/limits.hpp"
#include "belief/common/option_names.hpp"
#include "belief/likelihood/registry.hpp"
#include "belief/network/network.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

constexpr std::int64_t kMaxSteps = 100'000'000'000;  // steps times batch size fits 64 bits
constexpr int kMaxSampleCount = 1024;

/// Adam's first steps move every weight by the full rate, which saturates the units of a wide
/// layer.
constexpr std::int64_t kWarmupSteps = 200;

constexpr std::array kLearningRates{0.03, 0.003, 0.01};  // indexed by `Estimator`

// The limits of a search when no widths are given.
constexpr int kAutoMaxDepth = 8;
constexpr int kAutoMaxWidth = 2048;

std::vector<int> resolve_initial_widths(const TrainOptions& options, int column_count,
                                        bool uses_search) {
  if (options.hidden) return require_hidden_widths(*options.hidden, kMaxDepth, kMaxWidth);
  const int width = std::clamp(column_count, 16, 200);
  // Levels that train jointly from the start do better than one added to a trained network, but
  // only a search removes those that are not needed.
  const bool has_search_steps =
      options.steps.value_or(kMaxSteps) / 2 >= kMinConvergenceSteps + kMinSweepSteps + kReviewSteps;
  if (uses_search && has_search_steps) return {width, width / 2, width / 4};
  return {width};
}

double compute_default_learning_rate(const TrainOptions& options, const std::vector<int>& widths) {
  const double rate = get_traits(options.likelihood)
                          .training_defaults.learning_rate.value_or(
                              kLearningRates.at(static_cast<int>(options.estimator)));
  // Adam's noise in a logit grows with the square root of its input count, and stalls wide, deep
  // networks.
  const double max_rate =
      kLearningRates[0] * std::sqrt(200.0 / (widths.empty() ? 1 : std::ranges::max(widths)));
  return std::min(rate, max_rate);
}

LearningRateSchedule resolve_schedule(const TrainOptions& options, const std::vector<int>& widths) {
  LearningRateSchedule schedule;
  schedule.rate = options.learning_rate.value_or(compute_default_learning_rate(options, widths));
  require_parameter(schedule.rate > 0 && schedule.rate <= 1, "learning_rate",
                    "learning_rate must be above 0 and at most 1, not ", schedule.rate);
  if (options.steps) {
    schedule.decay_end = require_between("steps", *options.steps, 1, kMaxSteps);
    schedule.decay_start = schedule.decay_end / 2;
  }
  schedule.warmup_steps = std::min(kWarmupSteps, schedule.decay_end / 4);
  return schedule;
}

/// Large datasets gain from less gradient noise. With `steps` given, the work does not depend on
/// the row count.
int resolve_batch_size(const TrainOptions& options, std::int64_t row_count) {
  const auto scaled_size = options.steps ? 0 : static_cast<std::int64_t>(std::sqrt(row_count));
  return require_between(
      "batch_size", options.batch_size.value_or(std::clamp<std::int64_t>(scaled_size, 100, 256)), 1,
      kMaxBatchSize);
}

int resolve_sample_count(const TrainOptions& options) {
  if (options.estimator == Estimator::kVimco)
    return require_between("samples", options.samples.value_or(5), 2, kMaxSampleCount);
  require_parameter(options.samples.value_or(1) == 1, "samples",
                    "samples is for estimator='vimco'; '", get_name(options.estimator),
                    "' draws once for each row");
  return 1;
}

std::vector<double> resolve_prune_thresholds(const TrainOptions& options, std::size_t depth) {
  const std::vector<double>& thresholds = options.prune_threshold;
  require_parameter(thresholds.size() == 1 || options.hidden, "prune_threshold",
                    "prune_threshold has ", thresholds.size(),
                    " values, but hidden is 'auto'; give one value, or the widths");
  require_parameter(thresholds.size() == 1 || thresholds.size() == depth, "prune_threshold",
                    "prune_threshold has ", thresholds.size(), " values for ", depth,
                    " hidden layer(s); give one, or one for each layer");
  for (const double threshold : thresholds) {
    require_parameter(threshold >= 0 && threshold < 0.5, "prune_threshold",
                      "prune_threshold must be at least 0 and below 0.5, not ", threshold);
  }
  return thresholds.size() == depth ? thresholds : std::vector(depth, thresholds[0]);
}

}  // namespace

TrainingConfig::TrainingConfig(const TrainOptions& options, std::int64_t row_count,
                               int column_count)
    : column_count(column_count),
      likelihood(options.likelihood),
      groups(options.groups),
      estimator(options.estimator),
      selection(options.select),
      initial_widths(resolve_initial_widths(options, column_count, uses_search())),
      max_widths(options.hidden || !uses_search() ? initial_widths
                                                  : std::vector(kAutoMaxDepth, kAutoMaxWidth)),
      batch_size(resolve_batch_size(options, row_count)),
      sample_count(resolve_sample_count(options)),
      schedule(resolve_schedule(options, initial_widths)),
      prune_thresholds(resolve_prune_thresholds(options, max_widths.size())),
      weight_precision(options.weight_precision),
      seed(options.seed) {
  require_between("weight_precision", weight_precision.value_or(0), 0, 1e6);
  const std::int64_t draw_count = std::int64_t{batch_size} * sample_count;
  require_parameter(draw_count <= kMaxBatchSize, "batch_size",
                    "batch_size times samples must be between 1 and ", kMaxBatchSize, ", not ",
                    draw_count);
}

double TrainingConfig::estimate_bytes() const {
  const int draw_count = batch_size * sample_count;
  double parameter_bytes = 0;
  double activation_bytes = 7 * Matrix::estimate_bytes(draw_count, column_count);
  if (!groups.empty() && !initial_widths.empty())
    parameter_bytes += 2 * Matrix::estimate_bytes(column_count, initial_widths[0]);
  int lower_width = column_count;
  for (const int width : initial_widths) {
    parameter_bytes += 7 * Matrix::estimate_bytes(lower_width, width) +
                       3 * Matrix::estimate_bytes(lower_width, Baseline::kUnitCount);
    activation_bytes += 20 * Matrix::estimate_bytes(draw_count, width) +
                        2 * Matrix::estimate_bytes(batch_size, Baseline::kUnitCount);
    lower_width = width;
  }
  // Pruning allocates the new state before freeing the old, and a search trains a second network.
  return (uses_search() ? 3 : 2) * (parameter_bytes + activation_bytes);
}

ObservedLayer TrainingConfig::create_observed_layer() const {
  return belief::create_observed_layer(likelihood, groups, column_count);
}

const TrainingDefaults& TrainingConfig::get_likelihood_defaults() const {
  return get_traits(likelihood).training_defaults;
}

}  // namespace fabia::belief
