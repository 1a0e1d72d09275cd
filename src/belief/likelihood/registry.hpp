// The list of likelihoods.
#pragma once

#include <string_view>

#include "belief/likelihood/observed_layer.hpp"

namespace fabia::belief {

const LikelihoodTraits& get_traits(Likelihood likelihood);
/// Returns the first registered likelihood with `row_format`.
const LikelihoodTraits& get_default_traits(RowFormat row_format);
bool is_likelihood_name(std::string_view name);

/// Throws InvalidArgument if `groups` are invalid.
ObservedLayer create_observed_layer(Likelihood likelihood, const std::vector<Group>& groups,
                                    int column_count);
ObservedLayer create_observed_layer(const Parameters& parameters);

}  // namespace fabia::belief
