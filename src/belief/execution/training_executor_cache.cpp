#include "belief/execution/training_executor_cache.hpp"

#include "belief/execution/composed_training_executor.hpp"

namespace fabia::belief {

TrainingExecutor& TrainingExecutorCache::get_executor(Backend& backend, const Network& network,
                                                      const TrainingLoader& loader,
                                                      const TrainingDescription& description) {
  if (executor_ && description == description_) return *executor_;
  executor_.reset();
  description_ = description;
  executor_ = backend.create_training_executor(description);
  if (executor_) return *executor_;
  if (!composed_step_)
    composed_step_ = std::make_shared<ComposedStep>(backend, network, loader, description);
  executor_ = std::make_unique<ComposedTrainingExecutor>(backend, composed_step_, description);
  return *executor_;
}

}  // namespace fabia::belief
