// Translates the description of a training step into phases of jobs.
#pragma once

#include <vector>

#include "backend/cuda/fused/schedule.hpp"
#include "backend/cuda/fused/workspace.hpp"
#include "backend/executors.hpp"

namespace fabia::cuda::fused {

/// The units of one level in a batch, in the layouts of the forward and the gradient product.
struct LevelBits {
  PackedBits by_row;
  PackedBits by_unit;
};

LevelBits allocate_level_bits(Workspace& workspace, int batch_size, int width, int step_count = 1);

/// A network of depth L has L + 3 phases: one to sample each level, one to score the top two
/// levels, one for the gradients of the logits, and one for the updates.
std::vector<Phase> build_step_phases(const TrainingDescription& description, const LevelBits& data,
                                     Workspace& workspace);

}  // namespace fabia::cuda::fused
