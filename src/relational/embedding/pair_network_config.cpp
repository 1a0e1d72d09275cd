#include "relational/embedding/pair_network_config.hpp"

#include <cmath>
#include <utility>

#include "relational/common/arrays.hpp"

namespace fabia::relational {
namespace {

std::vector<std::pair<PairFeatureCoefficients::Row, float>> get_nonzero_coefficients(
    PairFeatureType type) {
  using enum PairFeatureCoefficients::Row;
  switch (type) {
    case PairFeatureType::kProduct:
      return {{kProduct, 1}};
    case PairFeatureType::kNegatedProduct:
      return {{kProduct, -1}};
    case PairFeatureType::kDistance:
      return {{kProduct, 1}, {kSquares, -0.5f}};
    case PairFeatureType::kSum:
      return {{kLeft, 1}, {kRight, 1}};
    case PairFeatureType::kLeft:
      return {{kLeft, 1}};
    case PairFeatureType::kRight:
      return {{kRight, 1}};
    case PairFeatureType::kDiagonal:
      return {{kDiagonal, 1}};
    case PairFeatureType::kIntercept:
      break;
  }
  return {{kIntercept, 1}};
}

}  // namespace

DiagonalGaussian initialize_posterior(Array mean, double sd, const PairNetworkConfig& config) {
  if (!config.is_variational) return {std::move(mean)};
  Array log_sd(mean.rows, mean.columns);
  log_sd.values.assign(mean.values.size(), static_cast<float>(std::log(sd)));
  return {std::move(mean), std::move(log_sd)};
}

PairNetwork initialize_network(const PairNetworkConfig& config, random::Key key) {
  std::vector<PairFeatureType> types;
  for (const auto& [type, count] : config.pair_features) types.insert(types.end(), count, type);
  int width = static_cast<int>(types.size());
  Array coefficients(PairFeatureCoefficients::kRowCount, width), readout(1, width);
  for (int column = 0; column < width; ++column) {
    for (const auto& [row, value] : get_nonzero_coefficients(types[column]))
      coefficients(row, column) = value;
    // A readout of zero would give the embeddings no gradient.
    const bool is_intercept = types[column] == PairFeatureType::kIntercept;
    readout(0, column) = is_intercept ? static_cast<float>(config.initial_intercept) : 1;
  }

  const auto initialize_weights = [&](int row_count, int column_count, double mean_sd) {
    constexpr double kPosteriorSd = 0.01;
    return initialize_posterior(sample_normal_array(row_count, column_count, mean_sd, ++key),
                                kPosteriorSd, config);
  };
  PairHead<DiagonalGaussian> head{.readout = {readout}};
  for (const int unit_count : config.hidden_widths) {
    head.hidden_layers.push_back(
        {.weights = initialize_weights(width, unit_count, 1 / std::sqrt(width)),
         .bias = {Array(1, unit_count)}});
    width = unit_count;
  }
  if (head.get_depth() > 0)
    head.hidden_readout = initialize_weights(1, width, 0.1 / std::sqrt(width));
  return {config.loss, coefficients, {}, head};
}

}  // namespace fabia::relational
