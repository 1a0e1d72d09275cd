// Per-column statistics of a dataset. Computing them also validates every cell.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "belief/likelihood/observed_layer.hpp"
#include "fabia/device.hpp"

namespace fabia::belief {

class Archive;

struct ColumnStatistics {
  ColumnStatistics() = default;
  /// Reads `data` on the host threads of `device`, and calls `poll` periodically if it is set.
  ColumnStatistics(const ObservedLayer& observed, const Data& data, const Device& device,
                   const std::function<void()>& poll = {});

  /// A `sign` of -1 removes the rows of `other`.
  void add_rows(const ColumnStatistics& other, int sign = 1);
  void serialize(const Archive& archive);

  int get_column_count() const { return static_cast<int>(sums.size()); }
  /// The means of the observed cells; 0.5 for a column that has none.
  std::vector<float> get_column_means() const;
  /// The fraction of rows in which each column is observed.
  std::vector<float> get_observed_fractions() const;

  std::int64_t row_count = 0;
  std::vector<ColumnSums> sums;
  std::uint64_t fingerprint = 0;  // an order-dependent hash of the rows given to the constructor
};

}  // namespace fabia::belief
