// Distributes the chunks of a scoring request over threads.
#pragma once

#include "belief/inference/scoring_batch_iterator.hpp"

namespace fabia::belief {

/// Processes the iterator's current batch. Handlers on other threads get other rows.
using BatchHandler = std::function<void(const BatchRange&)>;

/// Calls `create_handler` once for each thread that takes part, and the result for each of that
/// thread's batches. A row's batches go to one handler, in sample order.
void for_each_scoring_batch(
    const Network& network, const Data& data, const ScoringRequest& request,
    const ScoreOptions& options,
    const std::function<BatchHandler(ScoringBatchIterator&)>& create_handler);

}  // namespace fabia::belief
