// The gFIC penalty of the hidden units, and the pruning of those that have become constant.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "belief/network/resizing.hpp"

namespace fabia::belief {

/// A unit's mean probabilities. `off` is stored because 1 - `on` can round to zero.
struct UnitMean {
  float get_minority_probability() const { return std::min(on, off); }

  float on;
  float off;
};

/// One list per hidden level, from level 1 upwards.
using UnitMeans = std::vector<std::vector<UnitMean>>;

/// What gFIC subtracts from the bound of one row, after `row_count` rows.
double compute_gfic_penalty(const UnitMeans& means, const Network& network, std::int64_t row_count);

/// Removes the constant units from `means`, and returns the mapping without them. Returns nothing
/// if there are none.
std::optional<NetworkMapping> prune_constant_units(UnitMeans& means,
                                                   const std::vector<double>& thresholds,
                                                   std::int64_t row_count);

}  // namespace fabia::belief
