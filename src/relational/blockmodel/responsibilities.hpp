// Labels and model outputs derived from a mixture's responsibilities.
#pragma once

#include <vector>

#include "relational/blockmodel/mixture.hpp"

namespace fabia::relational {

/// Returns each row's most probable block.
std::vector<int> compute_labels(const Array& responsibilities);

/// Counts the rows that have each label.
std::vector<int> count_block_members(const Array& responsibilities);

/// Retains the blocks that have members, in descending order of that count, and renormalizes.
Array select_occupied_blocks(const Array& responsibilities);

/// Returns the responsibilities with a final row for unseen ids, which holds the block proportions.
HostMatrix get_responsibilities_with_unseen(const Mixture& mixture);

}  // namespace fabia::relational
