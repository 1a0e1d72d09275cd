// VIMCO (Mnih and Rezende 2016): the gradient of the multi-sample bound, with a leave-one-out
// baseline for each sample.
#include <utility>

#include "belief/execution/estimator.hpp"

namespace fabia::belief {
namespace {

class VimcoEstimator final : public GradientEstimator {
 public:
  VimcoEstimator(Backend& backend, const Network& network, StepWorkspace& workspace) {
    ForwardPass& pass = workspace.pass;
    const int row_count = pass.observed.get_row_count();
    for (Matrix* buffer : {&log_weights_, &importance_weights_, &signals_})
      *buffer = Matrix(backend, 1, pass.get_draw_count());
    bounds_ = Matrix(backend, 1, row_count);
    for (int level = 1; level <= network.get_depth(); ++level)
      pass.recognition[level].residual = pass.allocate_matrix(backend, level);
    // A row's samples share the input of the first layer, so their gradients are summed first.
    if (network.get_depth() > 0) {
      first_level_gradients_ = std::exchange(workspace.logit_gradients[1],
                                             Matrix(backend, row_count, network.get_width(1)));
    }
  }

  void estimate_gradients(Backend& backend, const TrainingDescription& description,
                          const StepWorkspace& workspace) const override {
    const ForwardPass& pass = workspace.pass;
    const int depth = description.network.get_depth();
    backend.run(ReducePartialSums{pass.get_log_weight_terms(0), log_weights_});
    backend.run(NormalizeImportanceWeights{log_weights_, description.sample_count,
                                           importance_weights_, signals_, bounds_});
    std::vector<MatrixView> residuals = pass.observed.get_residuals();
    for (int level = 1; level <= depth; ++level)
      residuals.push_back(pass.generative[level].residual);
    for (const MatrixView& residual : residuals)
      backend.run(CombineSamples{residual, importance_weights_, residual});
    for (int level = 1; level <= depth; ++level) {
      backend.run(ComputeNvilGradient{
          signals_, pass.recognition[level], workspace.penalty_gradients[level],
          level == 1 ? first_level_gradients_ : workspace.logit_gradients[level]});
    }
    if (depth > 0)
      backend.run(CombineSamples{first_level_gradients_, {}, workspace.logit_gradients[1]});
  }

  MatrixView get_bound_terms(const StepWorkspace&) const override { return bounds_; }

 private:
  Matrix log_weights_;
  Matrix importance_weights_;
  Matrix signals_;
  Matrix bounds_;
  Matrix first_level_gradients_;  // one row per draw
};

}  // namespace

std::unique_ptr<GradientEstimator> create_vimco_estimator(Backend& backend, const Network& network,
                                                          StepWorkspace& workspace) {
  return std::make_unique<VimcoEstimator>(backend, network, workspace);
}

}  // namespace fabia::belief
