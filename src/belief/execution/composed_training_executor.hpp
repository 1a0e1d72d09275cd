// The training step as a sequence of single operators. It supports every backend and likelihood.
#pragma once

#include <memory>

#include "belief/execution/estimator.hpp"
#include "belief/execution/training_loader.hpp"

namespace fabia::belief {

/// The buffers and operators of a step, for all descriptions with the same widths and estimator.
class ComposedStep {
 public:
  ComposedStep(Backend& backend, const Network& network, const TrainingLoader& loader,
               const TrainingDescription& description);

  /// Allocates what the loader's current rows need. In a stream, missing cells can appear late.
  void allocate_inputs(Backend& backend) { workspace_.observed.allocate_inputs(backend); }
  void enqueue_operators(Backend& backend, const TrainingDescription& description) const;

 private:
  const TrainingLoader& loader_;
  StepWorkspace workspace_;
  std::unique_ptr<GradientEstimator> estimator_;
};

class ComposedTrainingExecutor final : public TrainingExecutor {
 public:
  ComposedTrainingExecutor(Backend& backend, std::shared_ptr<ComposedStep> step,
                           TrainingDescription description);

  void run_steps(std::int64_t step_count) override;

 private:
  Backend& backend_;
  std::shared_ptr<ComposedStep> step_;
  TrainingDescription description_;
  CapturedGraph graph_;
};

}  // namespace fabia::belief
