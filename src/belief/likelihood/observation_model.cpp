#include "belief/likelihood/observation_model.hpp"

#include <cmath>

#include "fabia/errors.hpp"

namespace fabia::belief {

void BlockBatch::predict_values(Backend&, const MatrixView&, const MatrixView&) const {
  throw InvalidArgument("the likelihood does not define predictions of single cells");
}

std::vector<float> ObservationModel::compute_ranking_scales(std::span<const float> means,
                                                            std::int64_t) const {
  std::vector<float> scales = compute_variances(means);
  for (float& scale : scales) scale = std::sqrt(scale);
  return scales;
}

std::vector<double> ObservationModel::compute_entropies(std::span<const float>) const {
  throw InvalidArgument("the likelihood does not define entropies of single columns");
}

}  // namespace fabia::belief
