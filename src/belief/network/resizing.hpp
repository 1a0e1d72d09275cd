// Changing the widths of a network.
#pragma once

#include <vector>

#include "belief/network/network.hpp"

namespace fabia::belief {

/// Maps the old units of one hidden level to its new units.
struct UnitMapping {
  static constexpr int kNewUnit = -1;

  static UnitMapping make_identity(int width);

  /// The old index of each new unit. A `kNewUnit` starts with zero weights.
  std::vector<int> source_indices;
  /// The mean of each old unit. A removed unit is replaced by its mean plus its regression.
  std::vector<float> means;
  /// New x old, or empty: the regression coefficients of each removed unit on the retained units.
  Array coefficients = {};
};

/// One mapping per hidden level, from level 1 upwards.
using NetworkMapping = std::vector<UnitMapping>;

NetworkMapping make_identity_mapping(const Network& network);

/// Copies a network in training mode, with its baselines and Adam moments, to new widths. A level
/// that becomes empty is removed with all levels above it. The result shares no memory that
/// training writes.
Network resize_network(Backend& backend, const Network& network, const NetworkMapping& mapping);

inline Network clone_network(Backend& backend, const Network& network) {
  return resize_network(backend, network, make_identity_mapping(network));
}

}  // namespace fabia::belief
