// Adam (Kingma and Ba 2015) for gradient ascent.
//
// Gradients are sums over the batch and the moments are their exponentially decayed sums. The batch
// size, the (1 - beta) factors and the bias corrections are folded into two coefficients per step.
#pragma once

#include <cstdint>

#include "core/inline.hpp"
#include "core/math.hpp"

namespace fabia {

struct Adam {
  static constexpr double kBeta1 = 0.9;
  static constexpr double kBeta2 = 0.999;
  static constexpr double kEpsilon = 1e-8;  // its square is added inside the square root

  /// Returns the coefficients for the zero-based `step`.
  static FABIA_METHOD Adam for_step(std::int64_t step, double rate, int batch_size) {
    const double update_count = static_cast<double>(step + 1);
    const double first_scale = (1 - kBeta1) / (1 - __builtin_pow(kBeta1, update_count));
    const double second_scale = (1 - kBeta2) / (1 - __builtin_pow(kBeta2, update_count));

    const double epsilon = kEpsilon * batch_size;
    return {.step_size = static_cast<float>(rate * first_scale / __builtin_sqrt(second_scale)),
            .scaled_epsilon = static_cast<float>(epsilon * epsilon / second_scale)};
  }

  template <class Real>
  FABIA_METHOD Real compute_update(Real first_moment, Real second_moment) const {
    return math::scale_by_rsqrt(step_size, first_moment, second_moment + scaled_epsilon);
  }

  template <class Real>
  FABIA_METHOD void update(Real gradient, Real& value, Real& first_moment,
                           Real& second_moment) const {
    first_moment = first_moment * static_cast<float>(kBeta1) + gradient;
    second_moment = second_moment * static_cast<float>(kBeta2) + gradient * gradient;
    value += compute_update(first_moment, second_moment);
  }

  float step_size = 0;
  float scaled_epsilon = 1;
};

}  // namespace fabia
