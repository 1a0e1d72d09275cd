// The elementwise part of gFIC shrinkage and of the gradient estimators. See docs/method.md.
#pragma once

#include <cstdint>

#include "core/inline.hpp"
#include "core/math.hpp"

namespace fabia {

/// The gradient of the gFIC penalty with respect to a unit's probability in one row. `on` and
/// `off` are the unit's mean probabilities and `strength` is the paper's M / 2n.
template <class Real>
FABIA_INLINE Real compute_shrinkage_gradient(Real on, Real off, float strength) {
  const Real min_probability = math::max(math::min(on, off), math::splat<Real>(1e-12f));
  const Real penalty_gradient = strength / min_probability;
  return on < off ? penalty_gradient : -penalty_gradient;
}

/// The gradient of a baseline's hidden logit, whose tanh is `activation`.
template <class Real>
FABIA_INLINE Real compute_baseline_gradient(float signal, Real readout, Real activation) {
  return signal * readout * (1.0f - activation * activation);
}

/// Running statistics of one level's learning signal.
struct SignalStatistics {
  FABIA_METHOD void update(float batch_mean, float batch_variance) {
    mean = 0.8f * mean + 0.2f * batch_mean;
    variance = 0.8f * variance + 0.2f * batch_variance;
  }
  FABIA_METHOD float get_scale() const { return 1 / __builtin_sqrtf(math::max(variance, 1.0f)); }

  float mean = 0;
  float variance = 0;
};

}  // namespace fabia
