// The search for the number of blocks. Sweeps alone do not find it: from a random initialization
// they collapse to one block, and from a good one they retain too many.
#pragma once

#include "relational/blockmodel/mixture.hpp"
#include "relational/blockmodel/spectral_splitter.hpp"
#include "relational/common/fit_context.hpp"

namespace fabia::relational {

/// Runs up to `max_sweep_count` sweeps of `mixture`, and reports the progress.
void run_sweeps(const FitContext& context, Mixture& mixture, int max_sweep_count);

/// Alternately splits every block and merges pairs of blocks, while that increases the bound.
/// Leaves `mixture` in the best state found.
void search_blocks(const FitContext& context, Mixture& mixture, const SpectralSplitter& splitter,
                   random::Key key);

}  // namespace fabia::relational
