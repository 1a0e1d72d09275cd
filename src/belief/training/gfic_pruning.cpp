#include "belief/training/gfic_pruning.hpp"

#include <cmath>

namespace fabia::belief {

double compute_gfic_penalty(const UnitMeans& means, const Network& network,
                            std::int64_t row_count) {
  const auto n = static_cast<double>(row_count);
  double penalty = 0;
  for (int level = 1; level <= network.get_depth(); ++level) {
    const double coefficient = network.get_weights_per_unit(level) / (2 * n);
    for (const UnitMean& unit : means[level - 1])
      penalty += coefficient * std::log(std::max(1.0, n * unit.get_minority_probability()));
  }
  return penalty;
}

std::optional<NetworkMapping> prune_constant_units(UnitMeans& means,
                                                   const std::vector<double>& thresholds,
                                                   std::int64_t row_count) {
  NetworkMapping mapping(means.size());
  bool has_pruned = false;
  for (std::size_t l = 0; l < means.size(); ++l) {
    const double threshold = std::max(thresholds[l], 1.0 / row_count);
    const auto is_constant = [&](const UnitMean& unit) {
      return unit.get_minority_probability() <= threshold;
    };
    for (int unit = 0; unit < std::ssize(means[l]); ++unit) {
      mapping[l].means.push_back(means[l][unit].on);
      if (!is_constant(means[l][unit])) mapping[l].source_indices.push_back(unit);
    }
    has_pruned |= std::erase_if(means[l], is_constant) > 0;
  }
  return has_pruned ? std::optional(mapping) : std::nullopt;
}

}  // namespace fabia::belief
