// The fused executors. Each function returns null for a description that its kernels do not cover.
#pragma once

#include <memory>

#include "backend/executors.hpp"

namespace fabia::cuda::fused {

/// Whether the code that this GPU would run was compiled for compute capability 8.0 or newer, which
/// the tensor-core instruction needs. A newer GPU may be running older PTX.
bool are_kernels_available();

std::unique_ptr<TrainingExecutor> create_training_executor(const TrainingDescription& description);
std::unique_ptr<ScoringExecutor> create_scoring_executor(const NetworkDescription& network);

}  // namespace fabia::cuda::fused
