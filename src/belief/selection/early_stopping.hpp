// Tracks the network with the best validation score.
#pragma once

#include <optional>

#include "belief/selection/model_scorer.hpp"
#include "belief/training/network_optimizer.hpp"

namespace fabia::belief {

class EarlyStopping {
 public:
  /// `backend` must outlive this object. With `is_penalized`, scores include part of the gFIC
  /// penalty, so that restoring a larger network requires a larger gain.
  EarlyStopping(Backend& backend, ModelScorer scorer, bool is_penalized)
      : backend_(backend), scorer_(std::move(scorer)), is_penalized_(is_penalized) {}

  bool is_evaluation_due(const NetworkOptimizer& optimizer) const {
    return optimizer.get_step() >= next_evaluation_step_;
  }
  /// Scores the optimizer's network, and stores a copy if it is the best so far.
  ModelScore evaluate_model(const NetworkOptimizer& optimizer, Progress& progress);
  /// Resets `optimizer` and `progress` to the best network, if that is significantly better.
  void restore_best(NetworkOptimizer& optimizer, Progress& progress);
  /// Whether the second half of training has not improved the score.
  bool has_stalled(const NetworkOptimizer& optimizer) const {
    return best_ && optimizer.get_step() >= 2 * best_->step;
  }
  void serialize(const Archive& archive, const NetworkOptimizer& optimizer);

 private:
  struct Snapshot {
    Network network;
    ModelScore score;
    std::int64_t step;
    double bound;
    double gfic;
  };

  Backend& backend_;
  ModelScorer scorer_;
  bool is_penalized_;
  std::optional<Snapshot> best_;
  std::int64_t next_evaluation_step_ = 0;
};

}  // namespace fabia::belief
