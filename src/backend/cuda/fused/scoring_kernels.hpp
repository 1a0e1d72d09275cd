// The kernels of fused scoring and their arguments.
#pragma once

#include "backend/cuda/fused/operands.hpp"
#include "backend/executors.hpp"

namespace fabia::cuda::fused {

inline constexpr int kScoringThreadCount = 192;
/// Columns of one product. Packed layers are padded to a multiple of it.
inline constexpr int kScoringTileWidth = 2 * kChunkSize;
inline constexpr int kMaxScoringDepth = 12;
/// The logit of padding. Such a unit is off with probability 1 in single precision.
inline constexpr float kOffLogit = -1000;

/// The product has no bits and no rows: a warp supplies its own draws.
struct PackedLayer {
  Product product;
  float* bias;  // padded with `kOffLogit`
};

struct PackLayerLaunch {
  MatrixView weights;
  MatrixView bias;
  const float* center;  // null for zero
  int input_count;
  PackedLayer target;
  float max_weight;
  int* has_large_weight;  // set if a weight exceeds `max_weight` in magnitude
};

struct ScoringLevel {
  PackedLayer recognition;  // from the level below; unused at levels 0 and 1
  PackedLayer generative;   // from the level above
  const std::uint32_t* unit_ids;
  MatrixView shifts;
  int first_chunk;  // of a hidden level's bits in a warp's shared memory
};

struct ScoringLaunch {
  ScoringLevel levels[kMaxScoringDepth + 1];
  int depth;
  int chunk_count;  // of all hidden levels
  BitsView data;
  BitsView missing_mask;
  const random::Key* keys;
  MatrixView first_logits;
  MatrixView log_weights;
};

using PackLayerKernel = void (*)(PackLayerLaunch);
using ScoringKernel = void (*)(ScoringLaunch);

/// One thread for each cell of the padded weights, and at least one row of them.
PackLayerKernel get_pack_layer_kernel();
/// One thread for each draw, with `chunk_count` words of dynamic shared memory.
ScoringKernel get_scoring_kernel();

}  // namespace fabia::cuda::fused
