// Initial weights, priors and baselines of new networks and new units.
#pragma once

#include "belief/likelihood/column_statistics.hpp"
#include "belief/network/network.hpp"
#include "belief/training/training_config.hpp"

namespace fabia::belief {

/// Returns a network in training mode: the model of independent columns, plus small random weights.
Network create_initial_network(Backend& backend, const ColumnStatistics& statistics,
                               const TrainingConfig& config);

/// Returns a copy of `network` with `count` more units at `level`, which may be one above the top.
/// They start with a negligible effect, and Adam restarts at `step`.
Network add_units(Backend& backend, const Network& network, int level, int count,
                  const TrainingConfig& config, std::int64_t step);

}  // namespace fabia::belief
