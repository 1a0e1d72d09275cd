// The prior on each layer's weights: a given Gaussian, or a Cauchy learned by empirical Bayes.
#pragma once

#include <vector>

#include "belief/network/network.hpp"
#include "belief/training/training_config.hpp"

namespace fabia::belief {

/// For each level, the variance of each column or unit.
using LevelVariances = std::vector<std::vector<float>>;

/// Initializes the priors of the two layers between `lower_level` and the level above it.
void initialize_priors(Network& network, int lower_level, const TrainingConfig& config);

/// Moves each layer's Cauchy scale towards the one that maximizes the evidence of `row_count` rows.
void update_priors(Backend& backend, Network& network, const LevelVariances& variances,
                   std::int64_t row_count);

/// Multiplies the precision of the current and all later learned priors by `factor`.
void scale_priors(Network& network, float factor);

}  // namespace fabia::belief
