// Divides the jobs of a fused training step into tasks and assigns them to blocks.
#pragma once

#include <vector>

#include "backend/cuda/fused/jobs.hpp"

namespace fabia::cuda::fused {

/// Jobs that may run at the same time.
using Phase = std::vector<Job>;

struct Schedule {
  std::vector<Job> jobs;  // of all phases, in order
  int block_count = 1;
  int state_size = 0;  // the most floats that the update tasks of one block hold
};

/// The result, and so the order of every sum, depends only on the arguments.
Schedule make_schedule(std::vector<Phase> phases, int batch_size, int tile_width,
                       int max_block_count);

}  // namespace fabia::cuda::fused
