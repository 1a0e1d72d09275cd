// The CPU's captured graph: the stages of a step, grouped into phases with one barrier each.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "backend/cpu/stage.hpp"
#include "backend/cpu/thread_pool.hpp"
#include "backend/operator_graph.hpp"

namespace fabia::cpu {

/// A phase holds the stages of one depth in the `OperatorGraph`, which are independent.
///
/// Each stage is divided evenly among the threads in contiguous ranges, so a poor cost estimate
/// cannot unbalance a phase; the estimates only decide which threads take the remainders. Stages
/// with equal task counts mostly cover the same panels, so they share one assignment, and a panel
/// stays in one core's cache from the forward pass to the update.
class PhasePlan {
 public:
  /// Copies the stage's closure.
  void add_stage(const Stage& stage, const MemoryAccess& access);
  /// Call once, after the last `add_stage`.
  void assign_tasks(int thread_count);

  int phase_count() const { return static_cast<int>(phases_.size()); }
  /// The estimated cycles of the largest phase that has more than one task.
  double get_max_parallel_cycles() const;

  /// In program order, on the calling thread.
  void run_serially() const;
  /// `pool` must have the thread count of `assign_tasks`.
  void run_in_parallel(const ThreadPool& pool) const;

 private:
  struct PlannedStage : Stage {
    std::unique_ptr<std::byte[]> closure_storage;
    int phase_index;
    std::vector<int> first_tasks = {};  // of each thread, and then `task_count`
  };

  struct Phase {
    std::vector<int> stage_indices;
    int task_count = 0;
    double cycles = 0;
  };

  std::vector<std::vector<int>> group_stages() const;
  void run_phase(const Phase& phase, const ThreadPool& pool) const;

  OperatorGraph graph_;
  std::vector<PlannedStage> stages_;
  std::vector<Phase> phases_;
};

}  // namespace fabia::cpu
