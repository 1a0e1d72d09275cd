// Adam steps on one network, with pruning and prior updates between them.
#pragma once

#include <vector>

#include "belief/execution/training_executor_cache.hpp"
#include "belief/training/gfic_pruning.hpp"
#include "belief/training/prior.hpp"
#include "belief/training/training_config.hpp"

namespace fabia::belief {

class NetworkOptimizer {
 public:
  /// Starts at `step`. `backend`, `loader` and `config` must outlive the optimizer.
  NetworkOptimizer(Backend& backend, TrainingLoader& loader, const TrainingConfig& config,
                   Network network, std::int64_t step);
  /// Returns an optimizer for another network, at the same step.
  NetworkOptimizer create_for_network(Network network) const;

  void run_steps(std::int64_t step_count, const LearningRateSchedule& schedule);
  /// Prunes constant units and updates the priors, if each is due, and restarts the average of
  /// `get_bound`. It can be called again after OutOfMemory.
  void prune_and_update_priors();
  void set_column_means(const std::vector<float>& means) {
    network_.set_column_means(*backend_, means);
  }

  void serialize(const Archive& archive);
  /// Serializes any network of this run.
  void serialize_network(const Archive& archive, Network& network) const;

  const Network& get_network() const { return network_; }
  std::int64_t get_step() const { return state_.step; }
  /// The mean bound per row since the last `prune_and_update_priors`.
  double get_bound() const;
  /// The gFIC penalty per row.
  double compute_penalty() const;
  LevelVariances compute_variances() const;

 private:
  TrainingDescription describe_training() const;
  UnitMeans download_unit_means() const;
  void prune_units();

  Backend* backend_;
  TrainingLoader* loader_;
  const TrainingConfig* config_;
  Network network_;
  OptimizerState state_;  // the host's copy, which is current between calls
  Buffer<OptimizerState> device_state_;
  std::vector<Matrix> activation_sums_;  // from level 1 upwards
  UnitMeans unit_means_;                 // as of the last `run_steps`
  std::int64_t bound_start_step_;
  std::int64_t activation_start_step_;
  TrainingExecutorCache executor_cache_;
};

}  // namespace fabia::belief
