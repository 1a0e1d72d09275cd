// The losses of a pair network. All formulas that depend on the loss are in this file.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/math.hpp"

namespace fabia {

/// The negative log-likelihood of an exponential family, whose natural parameter is the network's
/// output. The Gaussian has a variance of 1.
enum class PairLoss { kGaussian, kBernoulli, kPoisson };

/// Returns the mean of a pair's value, which is also the network's prediction.
template <class Real>
FABIA_INLINE Real compute_expected_value(PairLoss loss, Real output) {
  if (loss == PairLoss::kGaussian) return output;
  if (loss == PairLoss::kBernoulli) return math::Bernoulli<Real>(output).on();
  return math::exp(math::copy_sign(math::clamp_abs(output, 25), output));
}

/// Returns the derivative of the log-likelihood with respect to `output`.
template <class Real>
FABIA_INLINE Real compute_output_gradient(PairLoss loss, Real value, Real output) {
  return value - compute_expected_value(loss, output);
}

/// Runs on the host. Omits the terms that do not depend on `output`.
inline double compute_pair_log_likelihood(PairLoss loss, double value, float output) {
  const double eta = output;
  if (loss == PairLoss::kGaussian) return -(value - eta) * (value - eta) / 2;
  if (loss == PairLoss::kPoisson) return value * eta - std::exp(eta);
  return value * eta - std::max(eta, 0.0) -
         math::log1p(math::Bernoulli<float>::compute_odds(output));
}

}  // namespace fabia
