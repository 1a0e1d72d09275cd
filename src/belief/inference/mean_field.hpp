// Mean-field inference for token counts: fits the means of the first level's units to each
// document, and predicts its held-out tokens.
#pragma once

#include <vector>

#include "backend/storage.hpp"
#include "fabia/options.hpp"

namespace fabia::belief {

/// Holds the parameters in the layout of dense products. It may outlive the backend, and is
/// thread-safe.
class MeanFieldInference {
 public:
  MeanFieldInference(Backend& backend, const Parameters& parameters);

  /// Returns documents x units.
  Array compute_means(const Data& documents, const ScoreOptions& options) const;
  /// For each document, log p of its `held_out` tokens given the `observed` ones.
  std::vector<double> score_held_out_tokens(const Data& observed, const Data& held_out,
                                            const ScoreOptions& options) const;

 private:
  class BatchSolver;
  struct DeviceLayer {
    Matrix weights;
    Matrix bias;
  };

  std::vector<DeviceLayer> generative_;
  std::vector<DeviceLayer> recognition_;
  Matrix transposed_weights_;  // of the data layer: words x units
  Matrix weight_variances_;    // of each unit, over the tokens of the corpus
};

}  // namespace fabia::belief
