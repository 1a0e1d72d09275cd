// The state that `Trainer` and `Stream` have in common: an optimizer, its loader and its history.
#pragma once

#include <memory>
#include <utility>

#include "belief/training/network_optimizer.hpp"
#include "fabia/model.hpp"

namespace fabia::belief {

/// Not movable, because its members refer to each other.
struct TrainingContext {
  /// `config` must outlive the context.
  TrainingContext(const TrainOptions& options, const TrainingConfig& config,
                  const ColumnStatistics& statistics);
  TrainingContext(const TrainingContext&) = delete;

  /// Runs `active`, which is `optimizer` or a search candidate, until the next review or for
  /// `max_step_count` steps, and updates `progress`. Returns the number of steps run. `schedule`
  /// refers to `progress.step`.
  std::int64_t run_until_review(NetworkOptimizer& active, std::int64_t max_step_count,
                                const LearningRateSchedule& schedule);
  bool is_review_step() const;
  void append_history();
  /// Returns the constructor arguments of the current model.
  std::pair<Parameters, Provenance> create_snapshot(Selection applied_selection) const;

  /// `loaded_model` is the checkpoint's model when loading, and null when saving.
  void serialize(const Archive& archive, const Model* loaded_model);

  const TrainingConfig& config;
  std::unique_ptr<Backend> backend;
  TrainingLoader loader;
  NetworkOptimizer optimizer;  // its step count excludes the losing side of each trial
  Provenance provenance;
  Progress progress;
};

}  // namespace fabia::belief
