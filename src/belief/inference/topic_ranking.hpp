// Interprets the first level's units by the words, or columns, that each one raises.
#pragma once

#include <functional>
#include <vector>

#include "fabia/data.hpp"
#include "fabia/parameters.hpp"

namespace fabia::belief {

/// Returns the `top_count` highest-scoring columns of each unit. `usage` has each unit's activation
/// probability, and `row_count` is that of the training data.
std::vector<Topic> rank_words(const Parameters& parameters, std::int64_t row_count,
                              const std::vector<float>& usage, int top_count);

/// Negating a unit and its weights leaves the distribution unchanged. Unless the weights must be
/// nonnegative, this negates each first-level unit whose column scores have negative skew.
void orient_units(Parameters& parameters);

/// Sets each topic's coherence on `documents`.
void compute_coherence(std::vector<Topic>& topics, const Data& documents,
                       const Parameters& parameters, const std::function<void()>& poll);

}  // namespace fabia::belief
