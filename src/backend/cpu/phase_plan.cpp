#include "backend/cpu/phase_plan.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace fabia::cpu {
namespace {

/// A chunk is the unit of work stealing, which starts only after a delay of about this length.
constexpr double kChunkCycles = 50'000;
constexpr double kMaxChunksPerPhase = 16;

/// Divides `task_count` tasks evenly, with the remainder on the threads of least load. Returns each
/// thread's first task, and then `task_count`.
std::vector<int> partition_tasks(int task_count, const std::vector<double>& thread_loads) {
  const int thread_count = static_cast<int>(thread_loads.size());
  std::vector<int> threads(thread_count);
  std::iota(threads.begin(), threads.end(), 0);
  std::ranges::stable_sort(threads, {}, [&](int thread) { return thread_loads[thread]; });
  std::vector<int> first_tasks(thread_count + 1);
  for (int rank = 0; rank < thread_count; ++rank)
    first_tasks[threads[rank] + 1] = task_count / thread_count + (rank < task_count % thread_count);
  std::partial_sum(first_tasks.begin(), first_tasks.end(), first_tasks.begin());
  return first_tasks;
}

}  // namespace

void PhasePlan::add_stage(const Stage& stage, const MemoryAccess& access) {
  const int stage_index = graph_.add_node(access);
  const int phase_index = graph_.get_depth(stage_index);
  stages_.push_back({stage, std::make_unique<std::byte[]>(stage.closure_bytes), phase_index});
  stages_.back().closure =
      std::memcpy(stages_.back().closure_storage.get(), stage.closure, stage.closure_bytes);

  if (phase_index == phase_count()) phases_.emplace_back();
  Phase& phase = phases_[phase_index];
  phase.stage_indices.push_back(stage_index);
  phase.task_count += stage.task_count;
  phase.cycles += stage.cycles;
}

// The stages that share an assignment, the most expensive group first. Stages with a single task
// stay apart, or all would run on one thread.
std::vector<std::vector<int>> PhasePlan::group_stages() const {
  std::vector<std::vector<int>> groups;
  std::map<int, std::vector<int>> groups_by_task_count;
  for (int index = 0; index < std::ssize(stages_); ++index) {
    const int task_count = stages_[index].task_count;
    (task_count == 1 ? groups.emplace_back() : groups_by_task_count[task_count]).push_back(index);
  }
  for (auto& [task_count, group] : groups_by_task_count) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), [&](const std::vector<int>& group) {
    double cycles = 0;
    for (const int index : group) cycles += stages_[index].cycles;
    return cycles;
  });
  return groups;
}

void PhasePlan::assign_tasks(int thread_count) {
  std::vector phase_loads(phases_.size(), std::vector<double>(thread_count));
  for (const std::vector<int>& group : group_stages()) {
    // Each phase counts in proportion to the group's work in it.
    std::vector<double> thread_loads(thread_count);
    for (const int index : group) {
      const PlannedStage& stage = stages_[index];
      for (int thread = 0; thread < thread_count; ++thread)
        thread_loads[thread] += stage.cycles * phase_loads[stage.phase_index][thread];
    }
    const std::vector<int> first_tasks =
        partition_tasks(stages_[group.front()].task_count, thread_loads);
    for (const int index : group) {
      PlannedStage& stage = stages_[index];
      stage.first_tasks = first_tasks;
      for (int thread = 0; thread < thread_count; ++thread) {
        phase_loads[stage.phase_index][thread] +=
            stage.cycles * (first_tasks[thread + 1] - first_tasks[thread]) / stage.task_count;
      }
    }
  }
}

double PhasePlan::get_max_parallel_cycles() const {
  double max_cycles = 0;
  for (const Phase& phase : phases_) {
    if (phase.task_count > 1) max_cycles = std::max(max_cycles, phase.cycles);
  }
  return max_cycles;
}

void PhasePlan::run_serially() const {
  for (const Stage& stage : stages_) stage.run_serially();
}

void PhasePlan::run_in_parallel(const ThreadPool& pool) const {
  for (const Phase& phase : phases_) run_phase(phase, pool);
}

void PhasePlan::run_phase(const Phase& phase, const ThreadPool& pool) const {
  if (phase.task_count == 1 || phase.cycles < kMinCyclesOnceDistributed) {
    for (const int index : phase.stage_indices) stages_[index].run_serially();
    return;
  }
  const int chunk_count = static_cast<int>(
      std::clamp(phase.cycles / pool.thread_count() / kChunkCycles, 1.0, kMaxChunksPerPhase));

  pool.run_chunks(chunk_count, [this, &phase, chunk_count](int owner_index, int chunk_index) {
    for (const int index : phase.stage_indices) {
      const PlannedStage& stage = stages_[index];
      const int first_task = stage.first_tasks[owner_index];
      const std::int64_t task_count = stage.first_tasks[owner_index + 1] - first_task;
      stage.run_tasks(stage.closure, first_task + task_count * chunk_index / chunk_count,
                      first_task + task_count * (chunk_index + 1) / chunk_count);
    }
  });
}

}  // namespace fabia::cpu
