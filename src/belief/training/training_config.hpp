// Validated training options, with every default resolved.
#pragma once

#include <vector>

#include "belief/likelihood/observed_layer.hpp"
#include "core/optimizer_state.hpp"
#include "fabia/options.hpp"

namespace fabia::belief {

/// The earliest step at which training counts as converged, and a search can start.
inline constexpr std::int64_t kMinConvergenceSteps = 2'000;
/// A sweep starts only if this many steps remain before the learning rate decays.
inline constexpr std::int64_t kMinSweepSteps = 1'000;

struct TrainingConfig {
  TrainingConfig(const TrainOptions& options, std::int64_t row_count, int column_count);

  /// An upper estimate of the backend memory that training needs.
  double estimate_bytes() const;
  /// Throws InvalidArgument if `groups` are invalid.
  ObservedLayer create_observed_layer() const;
  const TrainingDefaults& get_likelihood_defaults() const;

  /// Whether the gFIC gradient drives units towards constants.
  bool uses_shrinkage() const {
    return selection == Selection::kGfic || selection == Selection::kShrinkage;
  }
  bool uses_search() const {
    return selection == Selection::kGfic || selection == Selection::kValidation;
  }

  int column_count;
  Likelihood likelihood;
  std::vector<Group> groups;
  Estimator estimator;
  Selection selection;
  std::vector<int> initial_widths;
  std::vector<int> max_widths;  // its size is the maximum depth
  int batch_size;
  int sample_count;  // per row in a step
  LearningRateSchedule schedule;
  std::vector<double> prune_thresholds;    // one for each element of `max_widths`
  std::optional<double> weight_precision;  // empty to learn the priors
  std::uint64_t seed;
};

}  // namespace fabia::belief
