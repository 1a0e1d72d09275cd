// The noise model of standardized ratings, shared by the linear and the neural factorization.
#pragma once

#include <cmath>
#include <numbers>

namespace fabia::relational {

inline constexpr double kInitialNoiseVariance = 0.7;
/// Below this, rounding in single-precision sums would exceed the squared error.
inline constexpr double kMinNoiseVariance = 1e-4;

/// Returns the mean log density of residuals with the given mean square.
inline double compute_gaussian_log_likelihood(double mean_squared_error, double noise_variance) {
  return -(mean_squared_error / noise_variance + std::log(2 * std::numbers::pi * noise_variance)) /
         2;
}

}  // namespace fabia::relational
