// The conjugate prior of a Poisson rate.
#pragma once

#include <cmath>
#include <span>

#include "relational/blockmodel/special_functions.hpp"

namespace fabia::relational {

/// `count` events, observed where the expected number is the rate times `exposure`.
struct PoissonStatistics {
  friend PoissonStatistics operator+(PoissonStatistics a, PoissonStatistics b) {
    return {a.count + b.count, a.exposure + b.exposure};
  }

  double count;
  double exposure;
};

class GammaPrior {
 public:
  GammaPrior(double shape, double mean)
      : shape_(shape),
        rate_(shape / mean),
        log_normalizer_(shape * std::log(rate_) - log_gamma(shape)) {}

  /// Approximately maximizes the marginal likelihood of `cells`, each of which has its own rate.
  /// The search starts from this prior's shape.
  GammaPrior refit(std::span<const PoissonStatistics> cells) const;
  GammaPrior scale_mean(double factor) const { return {shape_, shape_ / rate_ * factor}; }

  /// Omits the terms that do not depend on the prior.
  double compute_log_marginal(PoissonStatistics data) const {
    return log_normalizer_ + log_gamma(shape_ + data.count) -
           (shape_ + data.count) * std::log(rate_ + data.exposure);
  }
  double compute_posterior_mean(PoissonStatistics data) const {
    return (shape_ + data.count) / (rate_ + data.exposure);
  }
  double compute_posterior_mean_log(PoissonStatistics data) const {
    return digamma(shape_ + data.count) - std::log(rate_ + data.exposure);
  }

 private:
  double shape_;
  double rate_;
  double log_normalizer_;
};

}  // namespace fabia::relational
