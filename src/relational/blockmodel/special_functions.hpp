// The log-gamma function and its derivative.
#pragma once

#include <cmath>

namespace fabia::relational {

/// Uses Stirling's series, with an error of about 1e-9. It is faster than `std::lgamma`, and
/// thread-safe because it does not write `signgam`.
inline double log_gamma(double x) {
  double product = 1;
  for (; x < 7; ++x) product *= x;
  const double r = 1 / x, s = r * r;
  return (x - 0.5) * std::log(x) - x + 0.9189385332046727 +
         r * (1.0 / 12 - s * (1.0 / 360 - s / 1260)) - (product == 1 ? 0 : std::log(product));
}

inline double digamma(double x) {
  double sum = 0;
  for (; x < 7; ++x) sum += 1 / x;
  const double r = 1 / x, s = r * r;
  return std::log(x) - r / 2 - s * (1.0 / 12 - s * (1.0 / 120 - s / 252)) - sum;
}

}  // namespace fabia::relational
