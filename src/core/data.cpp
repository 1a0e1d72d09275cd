#include "fabia/data.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia {
namespace {

std::int64_t get_size(const Numbers& numbers) {
  return std::visit([](auto span) { return std::ssize(span); }, numbers);
}

/// Calls `visit(i, number)` for `count` numbers, starting at index `first`.
template <class Visit>
void visit_numbers(const Numbers& numbers, std::int64_t first, std::int64_t count, Visit visit) {
  std::visit(
      [&](auto span) {
        for (std::int64_t i = 0; i < count; ++i) visit(i, span[first + i]);
      },
      numbers);
}

bool has_integer_type(const Numbers& numbers) {
  return std::visit([]<class T>(std::span<T>) { return std::is_integral_v<T>; }, numbers);
}

void sum_duplicates(std::vector<Entry>& entries) {
  std::ranges::sort(entries, {}, &Entry::column);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (entries[i].column == entries[i - 1].column) {
      entries[i].value += std::exchange(entries[i - 1].value, 0);
    }
  }
}

Data make_owning_view(std::shared_ptr<const SparseTable> table) {
  return Data::sparse(table->offsets, table->indices, table->values, table->columns,
                      {.owner = table});
}

}  // namespace

Data::Data(std::int64_t rows, std::int64_t columns, Reader reader, DataOptions options)
    : rows_(rows),
      columns_(static_cast<int>(columns)),
      reader_(std::move(reader)),
      options_(std::make_shared<DataOptions>(std::move(options))) {
  require_shape(options_->name, rows, columns);
  require(reader_ != nullptr, options_->name, " has no reader");
}

Data::Data(SparseTable table)
    : Data(make_owning_view(std::make_shared<SparseTable>(std::move(table)))) {}

Data Data::from_bit_table(std::shared_ptr<const BitTable> table) {
  require(table != nullptr, "data is null");
  const auto reader = [&bits = *table](std::int64_t row, std::vector<Entry>& entries) {
    for (int word = 0; word < bits.words_per_row(); ++word) {
      for (unsigned ones = bits.words(row)[word]; ones; ones &= ones - 1) {
        entries.push_back({16 * word + std::countr_zero(ones), 1});
      }
    }
  };
  Data data(table->rows(), table->columns(), reader);
  data.bits_ = std::move(table);
  return data;
}

Data Data::sparse(Numbers offsets, Numbers indices, Numbers values, std::int64_t columns,
                  DataOptions options) {
  const std::string& name = options.name;
  const std::int64_t size = get_size(indices);
  require(has_integer_type(offsets) && has_integer_type(indices), "the offsets and indices of ",
          name, " must be of an integer type");
  require(get_size(offsets) > 0, name, " has no offsets; it needs one more than it has rows");
  require(get_size(values) == size, name, " has ", size, " indices and ", get_size(values),
          " values");
  const auto reader = [=](std::int64_t row, std::vector<Entry>& entries) {
    std::int64_t range[2];
    visit_numbers(offsets, row, 2, [&](auto i, auto offset) { range[i] = offset; });
    const auto [first, end] = range;
    require(0 <= first && first <= end && end <= size, "row ", row, " of ", name,
            " runs from offset ", first, " to ", end, ", and there are ", size, " entries");
    entries.resize(end - first);
    Entry* const out = entries.data();
    visit_numbers(indices, first, end - first,
                  [&](auto i, auto column) { out[i].column = column; });
    visit_numbers(values, first, end - first, [&](auto i, auto value) { out[i].value = value; });
  };
  return Data(get_size(offsets) - 1, columns, reader, options);
}

Data Data::dense(Numbers cells, std::int64_t columns, DataOptions options) {
  require_shape(options.name, 0, columns);
  require(get_size(cells) % columns == 0, get_size(cells), " cells do not make whole rows of ",
          columns, " columns");
  const auto reader = [=](std::int64_t row, std::vector<Entry>& entries) {
    entries.resize(columns);
    Entry* end = entries.data();
    visit_numbers(cells, row * columns, columns, [&](std::int64_t column, auto value) {
      *end = {column, static_cast<double>(value)};
      end += value != 0;  // branchless: the condition is unpredictable
    });
    entries.resize(end - entries.data());
  };
  return Data(get_size(cells) / columns, columns, reader, std::move(options));
}

void Data::read(std::int64_t row, std::vector<Entry>& entries) const {
  require(row >= 0 && row < rows_, options_->name, " has no row ", row);
  entries.clear();
  reader_(row, entries);
  if (entries.empty()) return;
  if (std::ranges::adjacent_find(entries, std::greater_equal(), &Entry::column) != entries.end()) {
    sum_duplicates(entries);
  }
  for (const Entry& entry : {entries.front(), entries.back()}) {
    require(entry.column >= 0 && entry.column < columns_, "row ", row, " of ", options_->name,
            " has an entry in column ", entry.column, ", but the columns are 0 to ", columns_ - 1);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
}

}  // namespace fabia
