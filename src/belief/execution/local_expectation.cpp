// Local expectation gradients (Titsias and Lazaro-Gredilla 2015): each unit's gradient sums over
// both of its values, with the other units fixed at their samples.
#include "belief/execution/estimator.hpp"
#include "belief/execution/flip_scorer.hpp"

namespace fabia::belief {
namespace {

class LocalExpectationEstimator final : public GradientEstimator {
 public:
  LocalExpectationEstimator(Backend& backend, int depth, ForwardPass& pass) {
    for (int level = 1; level <= depth; ++level) {
      pass.generative[level].logits = pass.allocate_matrix(backend, level);
      pass.recognition[level].logits = pass.allocate_matrix(backend, level);
      lower_scorers_.emplace_back(backend, pass, level, level - 1);
      if (level < depth) upper_scorers_.emplace_back(backend, pass, level, level + 1);
    }
  }

  void estimate_gradients(Backend& backend, const TrainingDescription& description,
                          const StepWorkspace& workspace) const override {
    const ForwardPass& pass = workspace.pass;
    const NetworkDescription& network = description.network;
    for (int level = 1; level <= network.get_depth(); ++level) {
      const MatrixView lower_scores =
          lower_scorers_[level - 1].compute_scores(backend, network, pass);
      const MatrixView upper_scores =
          level < network.get_depth()
              ? upper_scorers_[level - 1].compute_scores(backend, network, pass)
              : MatrixView();
      backend.run(ComputeLocalGradient{lower_scores, upper_scores, pass.generative[level].logits,
                                       pass.recognition[level], workspace.penalty_gradients[level],
                                       workspace.logit_gradients[level]});
    }
  }

 private:
  std::vector<FlipScorer> lower_scorers_;
  std::vector<FlipScorer> upper_scorers_;
};

}  // namespace

std::unique_ptr<GradientEstimator> create_local_expectation_estimator(Backend& backend,
                                                                      const Network& network,
                                                                      StepWorkspace& workspace) {
  return std::make_unique<LocalExpectationEstimator>(backend, network.get_depth(), workspace.pass);
}

}  // namespace fabia::belief
