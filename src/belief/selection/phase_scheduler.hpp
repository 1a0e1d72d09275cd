// The phases of a run: training to convergence, structure search sweeps, and annealing.
#pragma once

#include <optional>
#include <vector>

#include "belief/training/training_config.hpp"

namespace fabia::belief {

class Archive;

enum class PhaseTransition { kNone, kSweep, kAnneal };

struct TrainingStatus {
  const std::vector<Progress>& history;  // evenly spaced
  std::int64_t step;
  bool is_overfitting;
  bool has_sweep_improved;
};

/// Steps are counted over the whole run, including those of trials.
class PhaseScheduler {
 public:
  /// `config` must outlive the scheduler.
  PhaseScheduler(const TrainingConfig& config, std::int64_t row_count)
      : config_(config), row_count_(row_count), schedule_(config.schedule) {}

  const LearningRateSchedule& get_schedule() const { return schedule_; }
  std::optional<std::int64_t> get_total_steps() const;
  int get_sweep_count() const { return sweep_count_; }
  /// Whether the learning rate stays constant from `step` to the next review.
  bool allows_trials(std::int64_t step) const;

  /// Call it when no sweep is in progress.
  PhaseTransition select_transition(const TrainingStatus& status) const;
  void apply_transition(PhaseTransition transition, std::int64_t step);
  void serialize(const Archive& archive);

 private:
  bool has_converged(const TrainingStatus& status) const;
  /// The step count of kMaxEpochs epochs.
  std::int64_t get_epoch_limit_steps() const;

  const TrainingConfig& config_;
  std::int64_t row_count_;
  LearningRateSchedule schedule_;
  std::optional<std::int64_t> convergence_step_;
  int sweep_count_ = 0;
};

}  // namespace fabia::belief
