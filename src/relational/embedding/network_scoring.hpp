// Monte Carlo predictions of a pair network.
#pragma once

#include <functional>
#include <span>

#include "relational/embedding/pair_network.hpp"
#include "relational/embedding/pair_scores.hpp"

namespace fabia::relational {

/// Averages over `sample_count` samples of the parameters. A pair's samples do not depend on the
/// other pairs. Calls `poll`, if given, before each batch.
PairScores score_pairs(Backend& backend, const PairNetwork& network, std::span<const Pair> pairs,
                       int sample_count, const std::function<void()>& poll = {});

}  // namespace fabia::relational
