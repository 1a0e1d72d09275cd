#include "core/value_validation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/random.hpp"
#include "core/validation.hpp"

namespace fabia {
namespace {

/// Uses the shortest round-trip representation, so that 0.99999999 is not reported as 1.
template <class Real>
std::string format_exactly(Real value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string format_cell_location(const DataOptions& data, std::int64_t row, std::int64_t column) {
  const bool has_label = column < std::ssize(data.labels);
  return concat(data.name, "[", row, ", ",
                has_label ? "'" + data.labels[column] + "'" : concat(column), "]");
}

std::string describe_cell(const DataOptions& data, std::int64_t row, Entry cell) {
  const auto [column, value] = cell;
  const bool is_float =
      std::abs(value) < std::numeric_limits<float>::max() && static_cast<float>(value) == value;
  return concat(format_cell_location(data, row, column), " is ",
                is_float ? format_exactly(static_cast<float>(value)) : format_exactly(value));
}

const char* get_recoding_suggestion(double value) {
  if (value < 0) return "if it means no, recode with data > 0; if it means missing, make it NaN";
  if (value == 2) {
    return "recode values of 1 and 2 with data == 2; for counts, pass {likelihood} or data > 0";
  }
  return "for counts, pass {likelihood} or data > 0; recode gray levels of 0 to 255 with "
         "data / 255 or data > 127";
}

void validate_group(const DataOptions& data, std::int64_t row, Group group,
                    std::span<Entry> cells) {
  const auto missing_count =
      std::ranges::count_if(cells, [](Entry cell) { return std::isnan(cell.value); });
  double sum = 0;
  for (const Entry& cell : cells) sum += cell.value;
  if (missing_count == group.count || std::abs(sum - 1) < 1e-3) return;
  throw InvalidArgument(concat("the ", group.count, " categories from ",
                               format_cell_location(data, row, group.first),
                               " on must add up to 1 or all be missing, but add up to ", sum));
}

}  // namespace

void require_shape(const std::string& name, std::int64_t row_count, std::int64_t column_count) {
  require(row_count >= 0, name, " cannot have ", row_count, " rows");
  require(column_count >= 1, name, " has no columns");
  require(column_count <= BitTable::kMaxColumns, name, " has ", column_count,
          " columns; the limit is ", BitTable::kMaxColumns);
}

void throw_invalid_binary(const DataOptions& data, std::int64_t row, Entry cell) {
  const std::string description = describe_cell(data, row, cell);
  require(cell.value < 0 || cell.value > 1, description,
          ", but a BitTable holds only 0 and 1; pass missing values and probabilities as "
          "Data::dense");
  std::string suggestion = get_recoding_suggestion(cell.value);
  if (!data.labels.empty()) {
    suggestion +=
        "; mark a categorical column with {categorical}, make an id column the row label with "
        "{row_label}, or remove it with {drop}";
  }
  throw InvalidArgument(description + ", but cells must be 0 or 1, a probability or missing",
                        "likelihood", suggestion, cell.value < 0 ? "" : "multinomial");
}

void read_binary_row(const Data& data, std::span<const Group> groups, std::int64_t row,
                     std::vector<Entry>& entries) {
  data.read(row, entries);
  for (Entry& entry : entries) {
    if (entry.value < 0 || entry.value > 1) throw_invalid_binary(data.options(), row, entry);
    // Canonicalize, so that samples do not depend on the table's dtype.
    entry.value = std::isnan(entry.value) ? NAN : static_cast<float>(entry.value);
  }
  std::span<Entry> remaining = entries;
  for (const Group group : groups) {
    const std::span<Entry> cells = select_group_entries(group, remaining);
    validate_group(data.options(), row, group, cells);
    remaining = remaining.subspan(cells.data() + cells.size() - remaining.data());
  }
}

std::int64_t read_count_row(const Data& data, std::int64_t row, std::vector<Entry>& entries) {
  data.read(row, entries);
  std::int64_t token_count = 0;
  for (const Entry& entry : entries) {
    const double value = entry.value;
    const bool in_range = value > 0 && value <= kMaxTokens;
    if (!in_range || static_cast<int>(value) != value) {
      throw InvalidArgument(
          concat(describe_cell(data.options(), row, entry),
                 ", but counts must be whole numbers from 0 to ", kMaxTokens,
                 in_range ? ": give raw counts, not weights such as tf-idf" : ""));
    }
    token_count += static_cast<int>(value);
  }
  require(token_count <= kMaxTokens, "row ", row, " of ", data.options().name, " has ", token_count,
          " tokens; the limit is ", kMaxTokens);
  return token_count;
}

std::span<Entry> select_group_entries(Group group, std::span<Entry> entries) {
  const auto make_column_predicate = [](int column) {
    return [=](Entry entry) { return entry.column >= column; };
  };
  const auto first = std::ranges::find_if(entries, make_column_predicate(group.first));
  return {first,
          std::find_if(first, entries.end(), make_column_predicate(group.first + group.count))};
}

std::uint64_t compute_hash(Entry entry) {
  return random::mix(std::bit_cast<std::uint64_t>(entry.value) ^ entry.column);
}

std::uint64_t compute_hash(const std::vector<Entry>& entries) {
  std::uint64_t hash = 0;
  for (const Entry entry : entries) hash += compute_hash(entry);
  return hash;
}

}  // namespace fabia
