// Validation of cell values, and the error messages for invalid ones.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fabia/data.hpp"
#include "fabia/group.hpp"

namespace fabia {

/// The maximum document length. Floats represent all integers up to this value.
inline constexpr std::int64_t kMaxTokens = 1 << 24;

void require_shape(const std::string& name, std::int64_t row_count, std::int64_t column_count);

[[noreturn]] void throw_invalid_binary(const DataOptions& data, std::int64_t row, Entry cell);

/// Reads a row of a binary table. Each entry must be 1, the probability of a 1, or NaN for missing.
void read_binary_row(const Data& data, std::span<const Group> groups, std::int64_t row,
                     std::vector<Entry>& entries);
/// Reads and validates a row of counts. Returns their sum.
std::int64_t read_count_row(const Data& data, std::int64_t row, std::vector<Entry>& entries);

/// Returns the sorted `entries` whose columns belong to `group`.
std::span<Entry> select_group_entries(Group group, std::span<Entry> entries);

/// The hash of a row is the sum of the hashes of its entries.
std::uint64_t compute_hash(Entry entry);
std::uint64_t compute_hash(const std::vector<Entry>& entries);

}  // namespace fabia
