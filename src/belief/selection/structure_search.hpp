// The search over widths. A trial applies one move to a copy of the incumbent network, trains this
// candidate and the incumbent on the same batches, and keeps the one with the better score.
#pragma once

#include <optional>

#include "belief/selection/model_scorer.hpp"
#include "belief/selection/move_queue.hpp"
#include "belief/training/network_optimizer.hpp"

namespace fabia::belief {

class StructureSearch {
 public:
  /// `backend` and `config` must outlive the search. `row_count` is that of the training set.
  StructureSearch(Backend& backend, const TrainingConfig& config, std::int64_t row_count,
                  ModelScorer scorer);

  /// Refills the queue with every kind of move.
  void begin_sweep(bool is_first);
  void cancel_sweep();
  /// Call it when both optimizers are at the same step. Evaluates the trial, which may replace
  /// `incumbent`, and starts the next. It can be called again after OutOfMemory.
  void advance_trial(NetworkOptimizer& incumbent);
  void serialize(const Archive& archive, const NetworkOptimizer& incumbent);

  /// Null between sweeps.
  NetworkOptimizer* get_candidate() { return trial_ ? &trial_->candidate : nullptr; }
  /// Whether the latest sweep changed the network enough to justify another.
  bool has_improved() const { return changed_fraction_ > 0.1; }

 private:
  struct Trial {
    StructureMove move;
    NetworkOptimizer candidate;
    std::int64_t start_step;
    std::optional<double> last_difference = {};
    unsigned last_evaluation_age = 0;  // in reviews
  };

  Network apply_move(const NetworkOptimizer& incumbent, StructureMove move) const;
  /// Returns whether the candidate is accepted, or nothing if the trial must continue.
  std::optional<bool> evaluate_trial(const NetworkOptimizer& incumbent);

  Backend& backend_;
  const TrainingConfig& config_;
  ModelScorer scorer_;
  unsigned max_trial_age_;  // in reviews
  MoveQueue queue_;
  std::optional<Trial> trial_;
  double changed_fraction_ = 0;  // the sum of the accepted moves, as fractions of the unit count
};

}  // namespace fabia::belief
