// Size limits and intervals that several layers depend on.
#pragma once

#include <cstdint>

#include "fabia/bit_table.hpp"

namespace fabia::belief {

inline constexpr int kMaxDepth = 64;
inline constexpr int kMaxWidth = BitTable::kMaxColumns;
inline constexpr int kMaxBatchSize = 1 << 24;

/// Networks with at most this many hidden units in total are scored by enumeration.
inline constexpr int kMaxExactUnits = 12;

/// The number of steps between reviews, which prune units, update priors and extend the history.
inline constexpr std::int64_t kReviewSteps = 100;

}  // namespace fabia::belief
