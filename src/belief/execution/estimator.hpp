// Estimators of the recognition network's gradient.
#pragma once

#include <memory>
#include <vector>

#include "belief/execution/forward_pass.hpp"

namespace fabia::belief {

/// The buffers of a composed training step. Lists are indexed by level, and are empty at level 0.
struct StepWorkspace {
  StepWorkspace(Backend& backend, const Network& network, const BlockEncoders& encoders,
                const TrainingDescription& description);
  StepWorkspace(const StepWorkspace&) = delete;

  /// Enqueues Adam on `layer`, whose inputs are the units of `input_level`.
  void update_layer(Backend& backend, const TrainingDescription& description,
                    const LayerDescription& layer, int input_level,
                    const MatrixView& gradients) const;

  ObservedBatch observed;
  ForwardPass pass;
  std::vector<Matrix> penalty_gradients;  // of gFIC, by the activation probabilities
  std::vector<Matrix> logit_gradients;    // of the recognition logits: the estimator's output
};

/// Holds only scratch buffers, whose shapes depend on the widths.
class GradientEstimator {
 public:
  virtual ~GradientEstimator() = default;

  /// Enqueues the computation of `workspace.logit_gradients`, after the forward pass and before
  /// the layer updates.
  virtual void estimate_gradients(Backend& backend, const TrainingDescription& description,
                                  const StepWorkspace& workspace) const = 0;
  /// The partial sums of each data row's bound.
  virtual MatrixView get_bound_terms(const StepWorkspace& workspace) const {
    return workspace.pass.get_log_weight_terms(0);
  }
};

// These make `workspace.pass` retain the activations that the estimator needs.
std::unique_ptr<GradientEstimator> create_local_expectation_estimator(Backend& backend,
                                                                      const Network& network,
                                                                      StepWorkspace& workspace);
std::unique_ptr<GradientEstimator> create_nvil_estimator(Backend& backend, const Network& network,
                                                         StepWorkspace& workspace);
std::unique_ptr<GradientEstimator> create_vimco_estimator(Backend& backend, const Network& network,
                                                          StepWorkspace& workspace);

}  // namespace fabia::belief
