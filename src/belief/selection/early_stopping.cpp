#include "belief/selection/early_stopping.hpp"

#include "belief/common/archive.hpp"

namespace fabia::belief {
namespace {

/// Validation scores already reflect most of the cost of extra units.
constexpr double kPenaltyWeight = 0.1;

}  // namespace

ModelScore EarlyStopping::evaluate_model(const NetworkOptimizer& optimizer, Progress& progress) {
  const Network& network = optimizer.get_network();
  const ModelScore score = scorer_.score_network(
      backend_, network, is_penalized_ ? kPenaltyWeight * optimizer.compute_penalty() : 0);
  if (!best_ || score.get_penalized_mean() > best_->score.get_penalized_mean()) {
    best_ = Snapshot{clone_network(backend_, network), score, optimizer.get_step(), progress.bound,
                     progress.gfic};
  }
  next_evaluation_step_ = optimizer.get_step() + optimizer.get_step() / 10;
  progress.validation = score.get_mean_log_likelihood();
  return score;
}

void EarlyStopping::restore_best(NetworkOptimizer& optimizer, Progress& progress) {
  const ModelScore current_score = evaluate_model(optimizer, progress);
  if (!ScoreDifference(best_->score, current_score).is_significant()) return;
  optimizer = optimizer.create_for_network(clone_network(backend_, best_->network));
  progress.bound = best_->bound;
  progress.gfic = best_->gfic;
  progress.validation = best_->score.get_mean_log_likelihood();
}

void EarlyStopping::serialize(const Archive& archive, const NetworkOptimizer& optimizer) {
  archive.serialize_count("next_look", next_evaluation_step_);
  const auto create_snapshot = [&] { return Snapshot{optimizer.get_network(), {}, 0, 0, 0}; };
  if (!archive.serialize_presence("network", best_, create_snapshot)) return;
  optimizer.serialize_network(archive, best_->network);
  archive("scores", best_->score.row_scores, scorer_.get_row_count());
  archive("penalty", best_->score.penalty);
  archive.serialize_count("step", best_->step);
  archive("bound", best_->bound);
  archive("gfic", best_->gfic);
}

}  // namespace fabia::belief
