#include "relational/blockmodel/gamma_prior.hpp"

#include <numeric>

#include "relational/blockmodel/line_search.hpp"

namespace fabia::relational {

GammaPrior GammaPrior::refit(std::span<const PoissonStatistics> cells) const {
  constexpr double kMinShape = 0.1, kMaxShape = 100;
  constexpr int kIterationCount = 3;
  constexpr double kPooledWeight = 1e-3;  // keeps the mean positive if every count is zero
  const PoissonStatistics pooled =
      std::accumulate(cells.begin(), cells.end(), PoissonStatistics{0.5, 0.5});
  // For a given shape, the optimal mean is a precision-weighted mean of the cells' rates.
  const auto fit_mean = [&](double shape) {
    double mean = pooled.count / pooled.exposure;
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
      double numerator = kPooledWeight * pooled.count / (shape + mean * pooled.exposure);
      double denominator = kPooledWeight * pooled.exposure / (shape + mean * pooled.exposure);
      for (const auto& [count, exposure] : cells) {
        numerator += count / (shape + mean * exposure);
        denominator += exposure / (shape + mean * exposure);
      }
      mean = numerator / denominator;
    }
    return mean;
  };
  const double best_shape = maximize_by_doubling(shape_, kMinShape, kMaxShape, [&](double shape) {
    const GammaPrior candidate(shape, fit_mean(shape));
    double log_marginal = 0;
    for (const PoissonStatistics& cell : cells)
      log_marginal += candidate.compute_log_marginal(cell);
    return log_marginal;
  });
  return {best_shape, fit_mean(best_shape)};
}

}  // namespace fabia::relational
