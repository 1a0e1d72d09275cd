#pragma once

#include <cstdint>

#include "core/adam.hpp"
#include "core/inline.hpp"

namespace fabia {

/// A learning rate that increases linearly for `warmup_steps` steps, is then constant, and
/// decreases linearly to zero between `decay_start` and `decay_end`.
struct LearningRateSchedule {
  static constexpr std::int64_t kNever = INT64_MAX;

  /// `adam_step` is the number of steps since the moments were reset.
  FABIA_METHOD double get_rate(std::int64_t step, std::int64_t adam_step) const {
    const double peak_rate = adam_step < warmup_steps ? rate * static_cast<double>(adam_step + 1) /
                                                            static_cast<double>(warmup_steps)
                                                      : rate;
    if (step <= decay_start) return peak_rate;
    return peak_rate * static_cast<double>(decay_end - step) /
           static_cast<double>(decay_end - decay_start);
  }

  /// Returns the same schedule for a step counter that is lower by `step_count`.
  LearningRateSchedule shift_earlier(std::int64_t step_count) const {
    return {rate, warmup_steps, decay_start - step_count, decay_end - step_count};
  }

  double rate = 0;
  std::int64_t warmup_steps = 0;
  std::int64_t decay_start = kNever;
  std::int64_t decay_end = kNever;
};

/// The scalars that change between steps. They reside in backend memory, so that a captured step
/// can be replayed with the same arguments.
struct OptimizerState {
  FABIA_METHOD void set_step(std::int64_t new_step, int batch_size) {
    step = new_step;
    adam = Adam::for_step(new_step - moments_start_step,
                          schedule.get_rate(new_step, new_step - moments_start_step), batch_size);
  }

  LearningRateSchedule schedule;
  std::int64_t moments_start_step = 0;  // the step at which the moments were reset
  std::int64_t step = 0;                // completed steps
  Adam adam;                            // for the current step
  double bound_sum = 0;                 // accumulated until the host clears it; NaN propagates
};

}  // namespace fabia
