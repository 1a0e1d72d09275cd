// The elementwise part of importance sampling. See docs/method.md.
#pragma once

#include "core/inline.hpp"
#include "core/math.hpp"

namespace fabia {

/// Returns exp(value - max_value). Requires value <= max_value.
template <class Real>
FABIA_INLINE Real compute_relative_weight(Real value, Real max_value) {
  return math::exp(-math::clamp_abs(value - max_value, math::kMaxExponent));
}

/// log of the sum of exp(value(i)) for i below `count`, as `max_value` + log(`sum_exp`).
struct LogSumExp {
  template <class Value>
  FABIA_METHOD LogSumExp(int count, Value value) : max_value(value(0)) {
    for (int i = 1; i < count; ++i) max_value = math::max(max_value, value(i));
    for (int i = 0; i < count; ++i) sum_exp += compute_relative_weight(value(i), max_value);
  }

  float max_value;
  float sum_exp = 0;
};

/// A unit's probabilities of being on and off, summed over weighted samples.
template <class Real>
struct Marginal {
  FABIA_METHOD void add(float weight, Real on_probability, Real off_probability) {
    on += weight * on_probability;
    off += weight * off_probability;
  }

  /// Returns the change in the logit from interpolating towards `target` by the fraction `rate`.
  FABIA_METHOD Real compute_logit_shift(const Marginal& target, float rate) const {
    const auto log_ratio = [&](Real current, Real updated) FABIA_LAMBDA {
      const Real ratio = updated / math::max(current, math::splat<Real>(1e-20f));
      return math::log(1 - rate + rate * ratio, math::IntOf<Real>{});
    };
    return log_ratio(on, target.on) - log_ratio(off, target.off);
  }

  Real on = {};
  Real off = {};
};

}  // namespace fabia
