#pragma once

#include <cstddef>

#include "backend/cpu/thread_pool.hpp"

namespace fabia::cpu {

/// A set of independent tasks. A CPU kernel expands an operator into one or more stages.
struct Stage {
  void run_serially() const { run_tasks(closure, 0, task_count); }

  RangeFunction run_tasks;
  const void* closure;  // trivially copyable
  std::size_t closure_bytes;
  int task_count;
  double cycles;  // a rough estimate, for all tasks together
};

/// The amortized cost of loading a cache line that another core wrote.
inline constexpr double kRemoteLoadCycles = 20;

/// Below this, moving the data to other cores costs more than they save.
inline constexpr double kMinCyclesToDistribute = 40'000;
/// Once larger stages have distributed the data, even a small one is best run where its data is.
inline constexpr double kMinCyclesOnceDistributed = 4000;

}  // namespace fabia::cpu
