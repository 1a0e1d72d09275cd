#include "relational/embedding/pair_network.hpp"

#include <cmath>

#include "core/validation.hpp"
#include "relational/common/arrays.hpp"

namespace fabia::relational {
namespace {

struct ColumnMoments {
  double mean_square;
  double variance;
};

ColumnMoments compute_column_moments(const Array& array, int column) {
  double sum = 0, sum_of_squares = 0;
  for (int row = 0; row < array.rows; ++row) {
    sum += array(row, column);
    sum_of_squares += array(row, column) * array(row, column);
  }
  return {sum_of_squares / array.rows, (sum_of_squares - sum * sum / array.rows) / array.rows};
}

void validate_parameter_shape(std::string_view name, const DiagonalGaussian& parameter,
                              std::int64_t row_count, std::int64_t column_count) {
  require(row_count > 0 && column_count > 0, "the network's ", name, " must not be empty");
  for (const Array* const array : {&parameter.mean, &parameter.log_sd}) {
    if (array == &parameter.log_sd && parameter.is_point_estimate()) continue;
    require(array->rows == row_count && array->columns == column_count, "the network's ", name,
            " must have the shape ", row_count, " x ", column_count, ", not ", array->rows, " x ",
            array->columns);
  }
}

}  // namespace

void PairNetwork::validate_shapes() const {
  require(feature_coefficients.rows == PairFeatureCoefficients::kRowCount,
          "the network's feature coefficients must have ", int{PairFeatureCoefficients::kRowCount},
          " rows, not ", feature_coefficients.rows);
  require(embeddings.size() == 1 || embeddings.size() == 2,
          "the network must have 1 or 2 embedding tables, not ", embeddings.size());
  std::int64_t width = feature_coefficients.columns;
  for (const DiagonalGaussian& table : embeddings)
    validate_parameter_shape("embeddings", table, table.mean.rows, width);
  validate_parameter_shape("readout", head.readout, 1, width);
  for (const auto& [weights, bias] : head.hidden_layers) {
    validate_parameter_shape("hidden weights", weights, width, weights.mean.columns);
    width = weights.mean.columns;
    validate_parameter_shape("hidden bias", bias, 1, width);
  }
  if (head.hidden_readout)
    validate_parameter_shape("hidden readout", *head.hidden_readout, 1, width);
}

int PairNetwork::prune_dimensions() {
  constexpr double kMinOutputVariance = 1e-4;
  std::vector<int> retained_columns;
  int rank = 0;
  for (int column = 0; column < feature_coefficients.columns; ++column) {
    const bool has_product = feature_coefficients(PairFeatureCoefficients::kProduct, column) != 0;
    const bool is_distance = feature_coefficients(PairFeatureCoefficients::kSquares, column) != 0;
    const ColumnMoments left = compute_column_moments(get_left_embeddings().mean, column);
    const ColumnMoments right = compute_column_moments(get_right_embeddings().mean, column);
    const double squared_weight =
        std::pow(head.readout.mean(0, column), 2) + (head.get_depth() > 0);
    rank += has_product && squared_weight * left.variance * right.variance >= kMinOutputVariance;
    // A product with one constant side acts as a bias, and a distance contributes its posterior
    // variance, so both are retained even if they do not count toward the rank.
    if (!has_product || is_distance ||
        squared_weight * left.mean_square * right.mean_square >= kMinOutputVariance)
      retained_columns.push_back(column);
  }
  feature_coefficients = gather_columns(feature_coefficients, retained_columns);
  for (DiagonalGaussian& table : embeddings) table = table.select_columns(retained_columns);
  head.readout = head.readout.select_columns(retained_columns);
  if (head.get_depth() > 0) {
    DiagonalGaussian& first_weights = head.hidden_layers.front().weights;
    first_weights = first_weights.select_rows(retained_columns);
  }
  return rank;
}

}  // namespace fabia::relational
