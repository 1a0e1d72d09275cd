// Finds the most redundant units of a level.
#pragma once

#include <vector>

#include "belief/network/resizing.hpp"

namespace fabia::belief {

/// Returns a mapping without the `count` units whose effect on the level below the others can best
/// reproduce. Each is replaced by its linear regression on the retained units, so a duplicate
/// merges with its original. `activations` is rows x units, `weights` is units x outputs, and
/// `output_variances` has one value per output. The work runs on the host threads of `backend`.
UnitMapping select_redundant_units(Backend& backend, const Array& activations, const Array& weights,
                                   const std::vector<float>& output_variances, int count);

}  // namespace fabia::belief
