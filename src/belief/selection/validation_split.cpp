#include "belief/selection/validation_split.hpp"

#include <algorithm>
#include <cmath>

#include "belief/likelihood/registry.hpp"
#include "core/random.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

constexpr double kDefaultValidationFraction = 0.1;

random::Key get_shuffle_key(std::uint64_t seed) {
  return random::derive_key(seed, random::RandomDomain::kSplit);
}

/// Returns a view of positions [begin, end) of the shuffled rows.
Data view_shuffled_rows(const Data& data, std::int64_t begin, std::int64_t end,
                        std::uint64_t seed) {
  const random::Key key = get_shuffle_key(seed);
  return Data(end - begin, data.columns(), [=](std::int64_t row, std::vector<Entry>& entries) {
    data.read(random::permute(key, begin + row, data.rows()), entries);
  });
}

std::int64_t compute_validation_row_count(std::int64_t row_count, const TrainOptions& options) {
  const bool is_required = options.select == Selection::kValidation;
  const double fraction =
      options.validation_share.value_or(is_required ? kDefaultValidationFraction : 0);
  require_parameter(fraction >= 0 && fraction < 1, "validation",
                    "validation, as a fraction of the rows, must be at least 0 and below 1, not ",
                    fraction);
  require_parameter(fraction > 0 || !is_required, "validation",
                    "select='validation' needs validation rows, or a fraction of the data");
  if (fraction == 0) return 0;
  require_parameter(row_count >= 2, "validation",
                    "data has 1 row, which is too few to hold any out for validation");
  const std::int64_t count =
      std::clamp<std::int64_t>(std::llround(fraction * row_count), 1, row_count - 1);
  return options.validation_share ? count : std::min(count, kMaxScoredRowCount);
}

}  // namespace

ValidationSplit::ValidationSplit(const Data& data, const TrainOptions& options)
    : training(data), validation(options.validation) {
  require(data.rows() > 0, "data has no rows");
  if (validation) {
    require_parameter(!options.validation_share, "validation",
                      "give validation or validation_share, not both");
    require_parameter(validation->rows() > 0, "validation", "validation has no rows");
    require_parameter(validation->columns() == data.columns(), "validation", "validation has ",
                      validation->columns(), " columns, but data has ", data.columns());
  }
  const std::int64_t count = validation ? 0 : compute_validation_row_count(data.rows(), options);
  const ObservedLayer observed =
      create_observed_layer(options.likelihood, options.groups, data.columns());
  const auto compute_statistics = [&](const Data& rows) {
    return ColumnStatistics(observed, rows, options.device, options.poll);
  };
  // The original order is the fastest to read, and errors should name its row indices.
  statistics = compute_statistics(data);
  if (validation) {
    statistics.fingerprint += random::mix(compute_statistics(*validation).fingerprint);
  } else if (count > 0) {
    validation = view_shuffled_rows(data, 0, count, options.seed);
    training = view_shuffled_rows(data, count, data.rows(), options.seed);
    statistics.add_rows(compute_statistics(*validation), -1);
  }
}

Data sample_rows(const Data& data, std::int64_t count, std::uint64_t seed) {
  count = std::min(count, data.rows());
  if (!data.bits()) return view_shuffled_rows(data, 0, count, seed);
  const random::Key key = get_shuffle_key(seed);
  BitTable table(count, data.columns());
  for (std::int64_t row = 0; row < count; ++row) {
    std::copy_n(data.bits()->words(random::permute(key, row, data.rows())), table.words_per_row(),
                table.words(row));
  }
  return table;
}

}  // namespace fabia::belief
