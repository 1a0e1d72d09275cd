// NVIL (Mnih and Gregor 2014): the score function, with a learning signal for each level, a learned
// baseline and variance normalization.
#include "belief/execution/estimator.hpp"

namespace fabia::belief {
namespace {

class NvilEstimator final : public GradientEstimator {
 public:
  NvilEstimator(Backend& backend, const Network& network, ForwardPass& pass)
      : scales_penalty_(network.observed.get_training_defaults().scales_nvil_penalty) {
    const int row_count = pass.observed.get_row_count();
    for (int level = 1; level <= network.get_depth(); ++level) {
      pass.recognition[level].residual = pass.allocate_matrix(backend, level);
      const MatrixView& readout = network.baselines[level - 1].readout.value;
      buffers_.push_back({.hidden = Matrix(backend, row_count, readout.column_count),
                          .logit_gradients = Matrix(backend, row_count, readout.column_count),
                          .prediction = Matrix(backend, readout.panel_count(), row_count),
                          .signals = Matrix(backend, 1, row_count)});
    }
  }

  void estimate_gradients(Backend& backend, const TrainingDescription& description,
                          const StepWorkspace& workspace) const override {
    const ForwardPass& pass = workspace.pass;
    for (int level = 1; level <= description.network.get_depth(); ++level) {
      const int input_level = level - 1;
      const BaselineDescription& baseline = description.baselines[input_level];
      const BaselineBuffers& buffers = buffers_[input_level];
      const Affine hidden_logits = pass.apply_layer(backend, description.network, baseline.hidden,
                                                    input_level, buffers.hidden);
      backend.run(PredictBaseline{hidden_logits, baseline.readout.value, buffers.hidden,
                                  buffers.prediction});
      const CountsView counts =
          level == 1 ? pass.observed.get_first_block().get_baseline_counts() : CountsView();
      backend.run(ComputeLearningSignals{pass.get_log_weight_terms(input_level), buffers.prediction,
                                         baseline.statistics, buffers.signals, counts});
      backend.run(ComputeNvilGradient{
          buffers.signals, pass.recognition[level], workspace.penalty_gradients[level],
          workspace.logit_gradients[level], scales_penalty_ ? baseline.statistics : nullptr});
      backend.run(TrainBaseline{buffers.signals, buffers.hidden, description.optimizer_state,
                                baseline.readout, buffers.logit_gradients});
      workspace.update_layer(backend, description, baseline.hidden, input_level,
                             buffers.logit_gradients);
    }
  }

 private:
  struct BaselineBuffers {
    Matrix hidden;
    Matrix logit_gradients;
    Matrix prediction;
    Matrix signals;
  };

  bool scales_penalty_;
  std::vector<BaselineBuffers> buffers_;
};

}  // namespace

std::unique_ptr<GradientEstimator> create_nvil_estimator(Backend& backend, const Network& network,
                                                         StepWorkspace& workspace) {
  return std::make_unique<NvilEstimator>(backend, network, workspace.pass);
}

}  // namespace fabia::belief
