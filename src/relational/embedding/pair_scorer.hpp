// The forms that a fitted relational model takes.
#pragma once

#include <variant>

#include "relational/embedding/bilinear_scorer.hpp"
#include "relational/embedding/pair_network.hpp"

namespace fabia::relational {

using PairScorer = std::variant<BilinearScorer, PairNetwork>;

}  // namespace fabia::relational
