// Selects the executor of a training description, and keeps it until the description changes.
#pragma once

#include <memory>

#include "belief/execution/training_loader.hpp"

namespace fabia::belief {

class ComposedStep;

/// All descriptions given to one cache must have the same widths, estimator and optimizer state.
class TrainingExecutorCache {
 public:
  /// Returns the backend's fused executor if it has one, and otherwise one that composes operators.
  /// `backend`, `loader` and the memory of `network` must outlive the cache.
  TrainingExecutor& get_executor(Backend& backend, const Network& network,
                                 const TrainingLoader& loader,
                                 const TrainingDescription& description);

 private:
  TrainingDescription description_;
  std::shared_ptr<ComposedStep> composed_step_;  // its buffers are reused by later executors
  std::unique_ptr<TrainingExecutor> executor_;
};

}  // namespace fabia::belief
