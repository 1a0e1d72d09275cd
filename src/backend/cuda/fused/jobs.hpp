// The program of a fused training step.
//
// A step is a sequence of phases with a grid barrier after each. The jobs of a phase are
// independent of each other. A job is divided into tasks, and one block runs a task.
#pragma once

#include <cstdint>

#include "backend/cuda/fused/operands.hpp"
#include "backend/operators/batch.hpp"
#include "backend/operators/estimators.hpp"
#include "core/estimators.hpp"
#include "core/weight_prior.hpp"

namespace fabia::cuda::fused {

inline constexpr int kBlockWarpCount = 16;
inline constexpr int kBlockThreadCount = 32 * kBlockWarpCount;
/// Batch rows that one task of an `NvilGradientJob` may span.
inline constexpr int kMaxTaskSignalCount = 4096;

/// What flipping an input unit of a layer changes. Empty if no `LocalGradientJob` reads it.
struct FlipOperands {
  FloatMatrix likelihoods;  // batch rows x outputs: the probability of each output's value
  FloatMatrix residuals;    // batch rows x outputs
  FloatMatrix exp_weights;  // inputs x outputs
  int output_count = 0;
};

/// A forward product and its elementwise epilogue. Outputs that are empty are not computed.
struct LayerJob {
  enum class Epilogue { kSample, kScore, kBaseline };

  Epilogue epilogue;
  Product product;
  MatrixView bias;
  PackedBits units = {};    // written by kSample and read by kScore
  FloatMatrix logits = {};  // kBaseline stores tanh(logits)
  FlipOperands flips = {};
  double* signals = nullptr;  // the learning signals of `signal_count` levels, by padded batch row
  int signal_count = 0;
  // kSample
  std::uint32_t level = 0;
  const std::uint32_t* unit_ids = nullptr;
  PackedBits transposed_units = {};
  double* activation_sums = nullptr;  // of on and of off over the batch, for each unit
  // kScore
  HalfMatrix residuals = {};
  // kBaseline
  MatrixView readout = {};
};

/// The operands that both estimators need for one hidden level.
struct LevelGradient {
  int width;
  PackedBits units;
  FloatMatrix logits;  // of the recognition layer
  const double* activation_sums;
  float weights_per_unit;
  HalfMatrix logit_gradients;
};

/// A task covers a rectangle of patches of 4 batch rows x 4 units.
struct LocalGradientJob {
  static constexpr int kPatchSize = 4;
  static constexpr int kMaxPatchCount = kBlockThreadCount / (kPatchSize * kPatchSize);

  LevelGradient level;
  FloatMatrix generative_logits;
  FlipOperands below;
  FlipOperands above;
  int row_patch_count = 1;
  int unit_patch_count = 1;
};

/// A task covers a range of items. An item is 8 batch rows of a unit or of a baseline unit.
struct NvilGradientJob {
  static constexpr int kItemsPerChunk = 4;

  LevelGradient level;
  PackedBits transposed_units;
  const double* signals;
  const SignalStatistics* statistics;
  SignalStatistics* next_statistics;
  FloatMatrix baseline_units;
  MatrixView readout;
  HalfMatrix baseline_gradients;
  HalfMatrix readout_gradients;
  int items_per_task = 1;
};

/// A gradient product and Adam. The row after the last input is the bias.
struct UpdateJob {
  Product product;
  ParameterView weights;
  ParameterView bias;
  WeightPrior prior = {};
  const float* center = nullptr;
  HalfMatrix half_weights = {};
  FloatMatrix exp_weights = {};
};

/// Commits one hidden level's statistics, and clears its accumulators for the next step.
struct FinishLevelJob {
  double* batch_activation_sums;
  MatrixView activation_sums;
  // Null under `local`.
  double* signals = nullptr;
  const SignalStatistics* next_statistics = nullptr;
  SignalStatistics* statistics = nullptr;
};

struct alignas(16) Job {
  enum class Kind { kLayer, kLocalGradient, kNvilGradient, kUpdate, kFinishLevel };

  Job(const LayerJob& job) : kind(Kind::kLayer), layer(job) {}
  Job(const LocalGradientJob& job) : kind(Kind::kLocalGradient), local_gradient(job) {}
  Job(const NvilGradientJob& job) : kind(Kind::kNvilGradient), nvil_gradient(job) {}
  Job(const UpdateJob& job) : kind(Kind::kUpdate), update(job) {}
  Job(const FinishLevelJob& job) : kind(Kind::kFinishLevel), finish_level(job) {}

  Kind kind;
  int split_count = 1;  // warps that divide the depth of one tile of a product
  int task_count = 1;
  int first_block = 0;      // task i runs on block (first_block + i) % the block count
  int task_state_size = 0;  // floats that an update task holds
  bool ends_phase = false;
  union {
    LayerJob layer;
    LocalGradientJob local_gradient;
    NvilGradientJob nvil_gradient;
    UpdateJob update;
    FinishLevelJob finish_level;
  };
};

/// Zero at the start of each launch.
struct LaunchCounters {
  unsigned barrier_arrival_count;
  double bound_sum;
};

/// The argument of the training kernel.
struct TrainingLaunch {
  const Job* jobs;
  int job_count;
  int step_count;
  int batch_size;
  float inverse_batch_size;
  std::int64_t data_row_count;
  OptimizerState* optimizer_state;
  LaunchCounters* counters;
  // The launch's batches, their keys and Adam's coefficients are computed before its first step.
  GatherBatch source;
  PackedBits batches;
  PackedBits transposed_batches;
  int data_chunk_count;
  random::Key* keys;
  Adam* adam;
  // A block holds the weights and moments of its update tasks: this many floats in shared memory,
  // and the rest in its part of `overflow_state`.
  int resident_state_size;
  int state_size;
  float* overflow_state;
};

/// Each thread's part of the flip scores of its patch. The padding avoids bank conflicts.
using FlipSums =
    float[LocalGradientJob::kPatchSize * LocalGradientJob::kPatchSize][kBlockThreadCount + 2];

/// A block's dynamic shared memory starts with this, followed by the jobs and the resident state.
template <int kTileWidth>
struct alignas(16) SharedScratch {
  static constexpr int kPaddedChunk = kChunkSize + 4;  // avoids bank conflicts

  union {
    float products[kBlockWarpCount][kTileWidth][kPaddedChunk];
    FlipSums flip_sums;
    float signals[kMaxTaskSignalCount];
  };
  float row_sums[kBlockWarpCount][kChunkSize];
  std::uint32_t row_bits[kBlockWarpCount][kChunkSize];
  double signal_moments[kBlockWarpCount][2];
  // These last for the whole launch, and would otherwise take registers from the products.
  double bound_sums[kBlockThreadCount];
  std::int64_t first_step;
};

using TrainingKernel = void (*)(TrainingLaunch);

/// `tile_width` is 16 or 32.
TrainingKernel get_training_kernel(int tile_width);

}  // namespace fabia::cuda::fused
