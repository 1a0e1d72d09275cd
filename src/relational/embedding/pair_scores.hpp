// The output of every scorer, on the scale of the standardized values.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace fabia::relational {

/// The posterior mean and variance of each pair's expected value.
struct PairScores {
  double compute_mean_squared_error(std::span<const float> targets) const {
    double sum = 0;
    for (std::size_t i = 0; i < means.size(); ++i) sum += std::pow(means[i] - targets[i], 2);
    return sum / means.size();
  }

  std::vector<double> means;
  std::vector<double> variances;
};

}  // namespace fabia::relational
