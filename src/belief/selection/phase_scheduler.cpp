#include "belief/selection/phase_scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "belief/common/archive.hpp"
#include "belief/common/limits.hpp"

namespace fabia::belief {
namespace {

constexpr std::int64_t kMaxConvergenceSteps = 100'000;
constexpr double kMinRelativeGain = 0.01;
constexpr double kMinAbsoluteGain = 1e-3;  // for nearly deterministic data, whose bound nears 0
constexpr std::int64_t kMaxEpochs = 300;   // later gains come from memorizing rows

constexpr int kMaxSweepCount = 2;
/// Relative to the peak learning rate. Adam's noise lowers the score for each unit, which would
/// bias trials towards fewer units.
constexpr double kSearchRateFactor = 1.0 / 3;

/// The length of annealing relative to the convergence step, which measures how slowly the model
/// learns.
constexpr std::int64_t kAnnealingFactor = 4;
constexpr std::int64_t kMinAnnealingSteps = 6'000;

double compute_mean_objective(std::span<const Progress> records, bool uses_gfic) {
  double sum = 0;
  for (const Progress& record : records) sum += uses_gfic ? record.gfic : record.bound;
  return sum / records.size();
}

}  // namespace

std::optional<std::int64_t> PhaseScheduler::get_total_steps() const {
  if (schedule_.decay_end == LearningRateSchedule::kNever) return std::nullopt;
  return schedule_.decay_end;
}

bool PhaseScheduler::allows_trials(std::int64_t step) const {
  return step + kReviewSteps <= schedule_.decay_start;
}

std::int64_t PhaseScheduler::get_epoch_limit_steps() const {
  return kMaxEpochs * row_count_ / config_.batch_size;
}

bool PhaseScheduler::has_converged(const TrainingStatus& status) const {
  if (status.step < kMinConvergenceSteps) return false;
  if (status.is_overfitting ||
      status.step >= std::min(kMaxConvergenceSteps, get_epoch_limit_steps())) {
    return true;
  }
  // Windows that grow with the run detect slow gains, and average out more noise.
  const std::size_t window_size = status.history.size() / 4;
  const auto records = std::span(status.history).last(2 * window_size);
  const double before =
      compute_mean_objective(records.first(window_size), config_.uses_shrinkage());
  const double after = compute_mean_objective(records.last(window_size), config_.uses_shrinkage());
  return after - before < kMinRelativeGain * std::abs(after) + kMinAbsoluteGain;
}

PhaseTransition PhaseScheduler::select_transition(const TrainingStatus& status) const {
  if (!convergence_step_ && !has_converged(status)) return PhaseTransition::kNone;
  const bool needs_sweep =
      sweep_count_ == 0 || (status.has_sweep_improved && sweep_count_ < kMaxSweepCount);
  if (config_.uses_search() && needs_sweep && allows_trials(status.step + kMinSweepSteps))
    return PhaseTransition::kSweep;
  return get_total_steps() ? PhaseTransition::kNone : PhaseTransition::kAnneal;
}

void PhaseScheduler::apply_transition(PhaseTransition transition, std::int64_t step) {
  if (!convergence_step_) convergence_step_ = step;
  if (transition == PhaseTransition::kSweep) {
    ++sweep_count_;
    schedule_.rate = kSearchRateFactor * config_.schedule.rate;
    return;
  }
  const std::int64_t step_count =
      std::min(kAnnealingFactor * *convergence_step_, get_epoch_limit_steps());
  schedule_.decay_start = step;
  schedule_.decay_end =
      step + std::max(kMinAnnealingSteps, step_count / kReviewSteps * kReviewSteps);
}

void PhaseScheduler::serialize(const Archive& archive) {
  archive("rate", schedule_.rate);
  archive("decay_from", schedule_.decay_start, 0, LearningRateSchedule::kNever);
  archive("end", schedule_.decay_end, schedule_.decay_start, LearningRateSchedule::kNever);
  archive("sweeps", sweep_count_, 0, kMaxSweepCount);
  if (archive.serialize_presence("settled_at", convergence_step_))
    archive.serialize_count("settled_at", *convergence_step_);
}

}  // namespace fabia::belief
