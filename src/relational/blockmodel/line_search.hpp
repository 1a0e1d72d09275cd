// A coarse search for the scale of a prior.
#pragma once

namespace fabia::relational {

/// Doubles `value`, or else halves it, while that increases `objective(value)` and stays within
/// [min_value, max_value].
template <class Objective>
double maximize_by_doubling(double value, double min_value, double max_value, Objective objective) {
  const double initial_value = value;
  double best_objective = objective(value);
  for (const double factor : {2.0, 0.5}) {
    while (value * factor >= min_value && value * factor <= max_value) {
      const double next_objective = objective(value * factor);
      if (!(next_objective > best_objective)) break;
      best_objective = next_objective;
      value *= factor;
    }
    if (value != initial_value) break;
  }
  return value;
}

}  // namespace fabia::relational
