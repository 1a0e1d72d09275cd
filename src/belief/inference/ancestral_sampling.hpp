// Samples from the generative network, from the top level downwards.
#pragma once

#include <cstdint>
#include <vector>

#include "belief/network/network.hpp"

namespace fabia::belief {

/// Returns the units of the first hidden level, which must exist.
BitTable sample_first_level(const Network& network, std::int64_t row_count,
                            const ScoreOptions& options);

/// Returns the values of each column block. `host_layer` is the network's generative data layer,
/// and `token_count` is the row length for `RowFormat::kTokens`.
std::vector<SampledValues> sample_observations(const Network& network, const Layer& host_layer,
                                               std::int64_t row_count, std::int64_t token_count,
                                               const ScoreOptions& options);

}  // namespace fabia::belief
