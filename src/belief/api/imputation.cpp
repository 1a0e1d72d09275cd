// The methods of `Model` that treat missing cells: `impute` and `surprise`.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "belief/api/preconditions.hpp"
#include "core/resource_limits.hpp"

namespace fabia {

using namespace belief;

namespace {

bool is_missing(Entry cell) { return std::isnan(cell.value); }

/// Divides the model's entropy among the columns in proportion to their marginal entropies.
std::vector<double> estimate_column_entropies(const Model& model, std::int64_t sample_count,
                                              const ScoreOptions& options) {
  constexpr int kRowCount = 256;
  const Parameters& parameters = model.parameters();
  std::vector<double> entropies =
      create_observed_layer(parameters).compute_entropies(parameters.column_means);
  const std::vector<double> scores =
      model.log_likelihood(model.sample(kRowCount, options), sample_count, options);
  const double scale = -std::accumulate(scores.begin(), scores.end(), 0.0) / kRowCount /
                       std::accumulate(entropies.begin(), entropies.end(), 1e-12);
  for (double& entropy : entropies) entropy *= scale;
  return entropies;
}

}  // namespace

Array Model::impute(const Data& data, std::int64_t samples, const ScoreOptions& options) const {
  require_row_format("impute", *this, RowFormat::kCells);
  require_column_count(data, *this);
  require_memory(8.0 * data.rows() * columns(), concat("imputing ", data.rows(), " rows"));
  const ObservedLayer observed = create_observed_layer(parameters());
  const std::vector<Data> block_data = observed.split_data(data);
  Array table(data.rows(), columns());
  std::vector<std::int64_t> incomplete_rows;
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    observed.read_row(block_data, row, entries);
    for (const auto [column, value] : entries) table(row, column) = static_cast<float>(value);
    if (std::ranges::any_of(entries, is_missing)) incomplete_rows.push_back(row);
  }
  const Data incomplete_data(
      std::ssize(incomplete_rows), columns(),
      [&](std::int64_t index, auto& cells) { data.read(incomplete_rows[index], cells); });
  const Array predictions = predict(incomplete_data, samples, options);
  for (std::int64_t index = 0; index < predictions.rows; ++index) {
    for (int column = 0; column < predictions.columns; ++column) {
      float& cell = table(incomplete_rows[index], column);
      cell = std::isnan(cell) ? predictions(index, column) : cell;
    }
  }
  return table;
}

std::vector<double> Model::surprise(const Data& data, std::int64_t samples,
                                    const ScoreOptions& options) const {
  require_row_format("surprise", *this, RowFormat::kCells);
  std::vector<double> scores = log_likelihood(data, samples, options);
  std::vector<double> entropies;  // estimated at the first missing cell
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    scores[row] = -scores[row];
    data.read(row, entries);
    for (const Entry& cell : entries) {
      if (!is_missing(cell)) continue;
      if (entropies.empty()) entropies = estimate_column_entropies(*this, samples, options);
      scores[row] += entropies[cell.column];
    }
  }
  return scores;
}

}  // namespace fabia
