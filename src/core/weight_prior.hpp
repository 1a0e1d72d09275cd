#pragma once

#include "core/inline.hpp"

namespace fabia {

/// A prior on weights. It is Gaussian if `inverse_squared_scale` is zero. It is Cauchy with scale s
/// if `inverse_squared_scale` is 1 / s^2 and `precision` is 2 / s^2.
struct WeightPrior {
  template <class Real>
  FABIA_METHOD Real compute_penalty_gradient(Real weight) const {
    return precision * weight / (1.0f + inverse_squared_scale * weight * weight);
  }
  FABIA_METHOD WeightPrior operator*(double factor) const {
    return {static_cast<float>(precision * factor), inverse_squared_scale};
  }

  float precision = 0;  // the curvature of the penalty at zero
  float inverse_squared_scale = 0;
};

}  // namespace fabia
