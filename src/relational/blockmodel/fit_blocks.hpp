// The training procedure of every blockmodel.
#pragma once

#include <vector>

#include "relational/blockmodel/mixture.hpp"
#include "relational/blockmodel/network_block_likelihood.hpp"
#include "relational/blockmodel/spectral_splitter.hpp"
#include "relational/common/fit_context.hpp"

namespace fabia::relational {

/// Searches for the blocks. Then alternates sweeps of `mixture` with Adam steps on a network that
/// predicts the table of `likelihood`, which must be one of the mixture's likelihoods.
void fit_blocks(const FitContext& context, Mixture& mixture, const SpectralSplitter& splitter,
                NetworkBlockLikelihood& likelihood, std::vector<int> hidden_widths);

}  // namespace fabia::relational
