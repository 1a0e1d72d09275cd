#include "belief/execution/composed_training_executor.hpp"

#include <array>

namespace fabia::belief {
namespace {

/// Indexed by `Estimator`.
constexpr std::array kEstimatorFactories{create_local_expectation_estimator, create_nvil_estimator,
                                         create_vimco_estimator};

}  // namespace

StepWorkspace::StepWorkspace(Backend& backend, const Network& network,
                             const BlockEncoders& encoders, const TrainingDescription& description)
    : observed(backend, network, encoders, description.sample_count, description.optimizer_state),
      pass(backend, description.network, observed, IndexUsage::kForwardAndGradient),
      penalty_gradients(1),
      logit_gradients(1) {
  observed.allocate_output(backend, BlockOutput::kResidual);
  for (int level = 1; level <= network.get_depth(); ++level) {
    pass.generative[level].residual = pass.allocate_matrix(backend, level);
    pass.recognition[level].on = pass.allocate_matrix(backend, level);
    pass.recognition[level].off = pass.allocate_matrix(backend, level);
    logit_gradients.push_back(pass.allocate_matrix(backend, level));
    penalty_gradients.emplace_back(backend, 1, network.get_width(level));
  }
}

void StepWorkspace::update_layer(Backend& backend, const TrainingDescription& description,
                                 const LayerDescription& layer, int input_level,
                                 const MatrixView& gradients) const {
  const float* const center = description.network.get_center(input_level);
  if (input_level == 0) return observed.update_input_layer(backend, layer, center, gradients);
  backend.run(UpdateLayer{pass.units[input_level], center, gradients, layer.prior,
                          description.optimizer_state, layer.weights, layer.bias});
}

ComposedStep::ComposedStep(Backend& backend, const Network& network, const TrainingLoader& loader,
                           const TrainingDescription& description)
    : loader_(loader),
      workspace_(backend, network, loader.get_encoders(), description),
      estimator_(kEstimatorFactories.at(static_cast<int>(description.estimator))(backend, network,
                                                                                 workspace_)) {}

void ComposedStep::enqueue_operators(Backend& backend,
                                     const TrainingDescription& description) const {
  const NetworkDescription& network = description.network;
  const ForwardPass& pass = workspace_.pass;
  const int depth = network.get_depth();

  loader_.gather_batch(description, workspace_.observed);
  pass.sample_latents(backend, network, depth);
  for (int level = 1; level <= depth; ++level) {
    const ShrinkageDescription& shrinkage = description.shrinkage[level - 1];
    backend.run(ComputeShrinkage{.on = pass.recognition[level].on,
                                 .off = pass.recognition[level].off,
                                 .optimizer_state = description.optimizer_state,
                                 .data_row_count = description.data_row_count,
                                 .weights_per_unit = shrinkage.weights_per_unit,
                                 .activation_sums = shrinkage.activation_sums,
                                 .penalty_gradient = workspace_.penalty_gradients[level],
                                 .sample_count = description.sample_count});
  }
  pass.compute_log_joint(backend, network);
  estimator_->estimate_gradients(backend, description, workspace_);

  workspace_.observed.update_output_layer(backend, network.generative[0], pass.units[1],
                                          network.get_center(1));
  for (int level = 1; level <= depth; ++level) {
    workspace_.update_layer(backend, description, network.recognition[level - 1], level - 1,
                            workspace_.logit_gradients[level]);
    workspace_.update_layer(backend, description, network.generative[level], level + 1,
                            pass.generative[level].residual);
  }
  backend.run(FinishStep{estimator_->get_bound_terms(workspace_), description.optimizer_state});
}

ComposedTrainingExecutor::ComposedTrainingExecutor(Backend& backend,
                                                   std::shared_ptr<ComposedStep> step,
                                                   TrainingDescription description)
    : backend_(backend), step_(std::move(step)), description_(std::move(description)) {
  step_->allocate_inputs(backend);
}

void ComposedTrainingExecutor::run_steps(std::int64_t step_count) {
  backend_.run_repeated(
      step_count, [&] { step_->enqueue_operators(backend_, description_); }, &graph_);
}

}  // namespace fabia::belief
