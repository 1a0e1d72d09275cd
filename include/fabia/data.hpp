#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "fabia/bit_table.hpp"

namespace fabia {

/// A cell of a row.
struct Entry {
  std::int64_t column;
  double value;
};

using Numbers = std::variant<std::span<const std::int8_t>, std::span<const std::uint8_t>,
                             std::span<const std::int16_t>, std::span<const std::uint16_t>,
                             std::span<const std::int32_t>, std::span<const std::uint32_t>,
                             std::span<const std::int64_t>, std::span<const std::uint64_t>,
                             std::span<const float>, std::span<const double>>;

/// Compressed sparse rows: row r has the entries from `offsets[r]` up to `offsets[r + 1]`.
struct SparseTable {
  int columns = 0;
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> indices = {};
  std::vector<std::int32_t> values = {};
};

struct DataOptions {
  /// The names of the data and of its columns in error messages.
  std::string name = "data";
  Labels labels = {};
  /// Keeps the underlying memory alive for the lifetime of the `Data`.
  std::shared_ptr<const void> owner = {};
};

/// A view of rows that are read in place, for example from a memory-mapped file. Cheap to copy.
/// Memory passed by reference or span must remain valid and unmodified while the data is in use.
class Data {
 public:
  /// Appends a row's entries, in any order. Several threads may call it concurrently.
  using Reader = std::function<void(std::int64_t row, std::vector<Entry>& entries)>;

  Data(std::int64_t rows, std::int64_t columns, Reader reader, DataOptions options = {});

  Data(const BitTable& table)
      : Data(std::shared_ptr<const BitTable>(std::shared_ptr<void>(), &table)) {}
  Data(BitTable&& table) : Data(std::make_shared<const BitTable>(std::move(table))) {}
  template <class Table>
    requires std::same_as<const Table, const BitTable>
  Data(std::shared_ptr<Table> table) : Data(from_bit_table(std::move(table))) {}
  Data(SparseTable table);

  /// Compressed sparse rows, as in `SparseTable`. Duplicate entries are summed.
  static Data sparse(Numbers offsets, Numbers indices, Numbers values, std::int64_t columns,
                     DataOptions options = {});
  /// Row-major cells.
  static Data dense(Numbers cells, std::int64_t columns, DataOptions options = {});

  std::int64_t rows() const { return rows_; }
  int columns() const { return columns_; }
  const DataOptions& options() const { return *options_; }
  /// Null unless the data is a `BitTable`.
  const BitTable* bits() const { return bits_.get(); }

  /// Sets `entries` to the nonzero cells of `row`, sorted by column.
  void read(std::int64_t row, std::vector<Entry>& entries) const;

 private:
  static Data from_bit_table(std::shared_ptr<const BitTable> table);

  std::int64_t rows_;
  int columns_;
  Reader reader_;
  std::shared_ptr<const DataOptions> options_;
  std::shared_ptr<const BitTable> bits_;
};

struct TokenSplit {
  SparseTable observed;
  SparseTable held_out;
};

/// Holds out a random fraction `share` of each document's tokens, rounded to an integer.
TokenSplit split_tokens(const Data& counts, double share = 0.2, std::uint64_t seed = 0);

}  // namespace fabia
