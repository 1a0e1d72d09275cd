#include "belief/likelihood/column_statistics.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "belief/common/archive.hpp"
#include "core/random.hpp"
#include "core/value_validation.hpp"

namespace fabia::belief {
namespace {

constexpr std::int64_t kRowsPerTask = 1024;
/// Limits the memory of the per-task sums of a wide table.
constexpr std::int64_t kMaxPartialSumCount = 1 << 21;

void add_sums(std::vector<ColumnSums>& target, const std::vector<ColumnSums>& source, int sign) {
  for (std::size_t column = 0; column < target.size(); ++column) {
    target[column].integer_sum += sign * source[column].integer_sum;
    target[column].probability_sum += sign * source[column].probability_sum;
    target[column].missing_count += sign * source[column].missing_count;
    target[column].document_frequency += sign * source[column].document_frequency;
  }
}

/// Accumulates statistics and row hashes. Several threads may call it at once.
class RowAccumulator {
 public:
  RowAccumulator(const ObservedLayer& observed, const Data& data)
      : blocks_(observed.get_blocks()), block_data_(observed.split_data(data)) {
    // Without groups, bits need no validation, and an entry's hash depends only on its column.
    if (!data.bits() || !observed.get_categorical_groups().empty()) return;
    bits_ = data.bits();
    for (int column = 0; column < data.columns(); ++column)
      column_hashes_.push_back(compute_hash(Entry{column, 1}));
  }

  /// Adds one row for each element of `row_hashes`, from `first_row` on, and sets that element.
  void accumulate_rows(std::int64_t first_row, std::span<std::uint64_t> row_hashes,
                       std::vector<ColumnSums>& sums) const {
    std::vector<Entry> entries;
    std::int64_t row = first_row;
    for (std::uint64_t& hash : row_hashes) {
      hash = bits_ ? accumulate_bits(row, sums.data()) : accumulate_entries(row, entries, sums);
      ++row;
    }
  }

  /// Call once, on the total of all rows.
  void finalize_sums(std::vector<ColumnSums>& sums) const {
    if (!bits_) return;
    for (ColumnSums& column : sums) column.document_frequency = column.integer_sum;
  }

 private:
  std::uint64_t accumulate_entries(std::int64_t row, std::vector<Entry>& entries,
                                   std::vector<ColumnSums>& sums) const {
    std::uint64_t hash = 0;
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      const ColumnBlock& block = blocks_[index];
      block.model->read_row(block_data_[index], row, entries);
      block.model->accumulate_statistics(entries, block.slice_values(sums));
      hash += compute_hash(entries);
    }
    return hash;
  }

  std::uint64_t accumulate_bits(std::int64_t row, ColumnSums* sums) const {
    const std::uint16_t* const words = bits_->words(row);
    const std::size_t column_count = column_hashes_.size();
    std::uint64_t hash = 0;
    for (std::size_t first = 0; first < column_count; first += 64) {
      std::uint64_t ones = 0;
      std::memcpy(&ones, words + first / 16,
                  std::min<std::size_t>(8, (column_count - first + 7) / 8));
      for (; ones; ones &= ones - 1) {
        const std::size_t column = first + std::countr_zero(ones);
        ++sums[column].integer_sum;
        hash += column_hashes_[column];
      }
    }
    return hash;
  }

  const std::vector<ColumnBlock>& blocks_;
  std::vector<Data> block_data_;
  const BitTable* bits_ = nullptr;
  std::vector<std::uint64_t> column_hashes_;
};

}  // namespace

ColumnStatistics::ColumnStatistics(const ObservedLayer& observed, const Data& data,
                                   const Device& device, const std::function<void()>& poll)
    : row_count(data.rows()) {
  const std::int64_t max_task_count = std::clamp<std::int64_t>(
      std::min(ceil_div(row_count, kRowsPerTask), kMaxPartialSumCount / data.columns()), 1,
      device.threads());
  const std::unique_ptr<Backend> host = create_backend(Device::cpu(device.threads()));
  const RowAccumulator accumulator(observed, data);
  std::vector<std::vector<ColumnSums>> task_sums(max_task_count);
  for (std::vector<ColumnSums>& partial_sums : task_sums) partial_sums.resize(data.columns());

  // Tasks cover ascending row ranges, so the error that is thrown is that of the first invalid row.
  std::vector<std::uint64_t> row_hashes;
  for (std::int64_t first_row = 0; first_row < row_count; first_row += std::ssize(row_hashes)) {
    if (poll && first_row > 0) poll();
    row_hashes.resize(std::min(row_count - first_row, max_task_count * kRowsPerTask));
    const int task_count = ceil_div<std::int64_t>(std::ssize(row_hashes), kRowsPerTask);
    host->run_host_tasks(task_count, Backend::kUnboundedCycles, [&](int task) {
      const std::int64_t offset = task * kRowsPerTask;
      const std::int64_t count = std::min(kRowsPerTask, std::ssize(row_hashes) - offset);
      accumulator.accumulate_rows(first_row + offset, std::span(row_hashes).subspan(offset, count),
                                  task_sums[task]);
    });
    for (const std::uint64_t hash : row_hashes) fingerprint = random::mix(fingerprint + hash + 1);
  }
  sums = std::move(task_sums.front());
  for (std::int64_t task = 1; task < max_task_count; ++task) add_sums(sums, task_sums[task], 1);
  accumulator.finalize_sums(sums);
}

void ColumnStatistics::add_rows(const ColumnStatistics& other, int sign) {
  row_count += sign * other.row_count;
  add_sums(sums, other.sums, sign);
}

void ColumnStatistics::serialize(const Archive& archive) {
  const auto serialize_member = [&](const std::string& name, std::int64_t ColumnSums::* member,
                                    std::optional<std::int64_t> expected_size) {
    std::vector<std::int64_t> values;
    for (const ColumnSums& column : sums) values.push_back(column.*member);
    archive(name, values, expected_size);
    sums.resize(values.size());
    for (std::size_t column = 0; column < sums.size(); ++column)
      sums[column].*member = values[column];
  };
  archive("rows", row_count, 1, Archive::kMaxCount);
  serialize_member("totals", &ColumnSums::integer_sum, {});
  serialize_member("holders", &ColumnSums::document_frequency, std::ssize(sums));
  if (archive.get_version() < 3) return;
  serialize_member("chances", &ColumnSums::probability_sum, std::ssize(sums));
  serialize_member("gaps", &ColumnSums::missing_count, std::ssize(sums));
}

std::vector<float> ColumnStatistics::get_column_means() const {
  std::vector<float> means;
  for (const ColumnSums& column : sums) {
    const double observed_count = 1.0 * row_count - column.missing_count;
    const double sum = column.integer_sum + column.probability_sum / ColumnSums::kProbabilityScale;
    means.push_back(observed_count > 0 ? sum / observed_count : 0.5);
  }
  return means;
}

std::vector<float> ColumnStatistics::get_observed_fractions() const {
  std::vector<float> fractions;
  for (const ColumnSums& column : sums)
    fractions.push_back(1 - 1.0 * column.missing_count / row_count);
  return fractions;
}

}  // namespace fabia::belief
