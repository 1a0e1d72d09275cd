// A unit's flip score is the log-probability of an adjacent level with the unit on, minus that
// with the unit off.
#pragma once

#include "belief/execution/forward_pass.hpp"

namespace fabia::belief {

class FlipScorer {
 public:
  /// Scores the units of `level` by log p of the level below it, or by log q of the level above.
  /// Makes `pass` retain the probabilities of `adjacent_level`.
  FlipScorer(Backend& backend, ForwardPass& pass, int level, int adjacent_level)
      : level_(level),
        adjacent_level_(adjacent_level),
        scores_(pass.allocate_matrix(backend, level)) {
    if (adjacent_level == 0) {
      pass.observed.allocate_output(backend, BlockOutput::kFlipScores);
      return;
    }
    ActivationBuffers& adjacent =
        (is_generative() ? pass.generative : pass.recognition)[adjacent_level];
    if (!adjacent.on) adjacent.on = pass.allocate_matrix(backend, adjacent_level);
    if (!adjacent.off) adjacent.off = pass.allocate_matrix(backend, adjacent_level);
    on_ = adjacent.on;
    off_ = adjacent.off;
    workspace_ = backend.allocate(backend.get_flip_workspace_bytes(
        scores_.row_count, scores_.column_count, on_.column_count));
  }

  /// Enqueues the scores. Call it after `ForwardPass::compute_log_joint`.
  MatrixView compute_scores(Backend& backend, const NetworkDescription& network,
                            const ForwardPass& pass) const {
    const MatrixView weights =
        (is_generative() ? network.generative[adjacent_level_] : network.recognition[level_])
            .weights.value;
    if (adjacent_level_ == 0) {
      pass.observed.compute_flip_scores(backend, weights, pass.units[level_], scores_);
    } else {
      backend.run(ComputeBernoulliFlipScores{pass.units[adjacent_level_], on_, off_, weights,
                                             pass.units[level_], workspace_.get(), scores_});
    }
    return scores_;
  }

 private:
  bool is_generative() const { return adjacent_level_ < level_; }

  int level_;
  int adjacent_level_;
  Matrix scores_;
  Matrix on_;  // of a hidden adjacent level
  Matrix off_;
  Allocation workspace_;
};

}  // namespace fabia::belief
