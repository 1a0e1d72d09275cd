// Splits the rows into a training set and a validation set.
#pragma once

#include <cstdint>
#include <optional>

#include "belief/likelihood/column_statistics.hpp"
#include "fabia/options.hpp"

namespace fabia::belief {

/// The most rows on which networks are compared.
inline constexpr std::int64_t kMaxScoredRowCount = 4096;

struct ValidationSplit {
  ValidationSplit(const Data& data, const TrainOptions& options);

  Data training;
  std::optional<Data> validation;
  ColumnStatistics statistics;  // of the training rows, with the fingerprint of all rows
};

/// Returns `count` random rows, or all if there are fewer, in random order. Rows of a `BitTable`
/// are copied, so that they stay packed; others are viewed.
Data sample_rows(const Data& data, std::int64_t count, std::uint64_t seed);

}  // namespace fabia::belief
