// Whole training steps and scoring passes of a belief network, which a backend may fuse.
//
// A description holds shapes and non-owning views. A backend returns no executor for a description
// that it does not support, and the caller then composes operators on the same backend.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/operators/operators.hpp"
#include "fabia/options.hpp"

namespace fabia {

// Views are equal if they name the same memory with the same shape.
inline bool operator==(const MatrixView& a, const MatrixView& b) {
  return a.data == b.data && a.row_count == b.row_count && a.column_count == b.column_count &&
         a.stride == b.stride;
}
inline bool operator==(const ParameterView& a, const ParameterView& b) {
  return a.value == b.value && a.first_moment == b.first_moment &&
         a.second_moment == b.second_moment;
}
inline bool operator==(const TableView& a, const TableView& b) {
  return a.words == b.words && a.row_count == b.row_count && a.words_per_row == b.words_per_row;
}
inline bool operator==(const WeightPrior& a, const WeightPrior& b) {
  return a.precision == b.precision && a.inverse_squared_scale == b.inverse_squared_scale;
}

struct LevelDescription {
  bool operator==(const LevelDescription&) const = default;

  int width = 0;
  const std::uint32_t* unit_ids = nullptr;  // null at level 0
  const float* center = nullptr;            // subtracted from the units; null for zero
};

/// The moments and the prior are used only in training.
struct LayerDescription {
  bool operator==(const LayerDescription&) const = default;

  ParameterView weights;
  ParameterView bias;
  WeightPrior prior;  // scaled to one batch
};

/// Lists are indexed as in `Parameters`.
struct NetworkDescription {
  bool operator==(const NetworkDescription&) const = default;
  int get_depth() const { return static_cast<int>(recognition.size()); }
  /// Above the top level, these return zero and null.
  int get_width(int level) const { return level <= get_depth() ? levels[level].width : 0; }
  const float* get_center(int level) const {
    return level <= get_depth() ? levels[level].center : nullptr;
  }

  /// Whether every data column is an independent Bernoulli variable.
  bool has_bernoulli_columns_only = false;
  std::vector<LevelDescription> levels;
  std::vector<LayerDescription> generative;
  std::vector<LayerDescription> recognition;
};

struct BaselineDescription {
  bool operator==(const BaselineDescription&) const = default;

  LayerDescription hidden;
  ParameterView readout;
  SignalStatistics* statistics = nullptr;  // null to leave the signals unnormalized
};

/// The gFIC terms of one hidden level, as in `ComputeShrinkage`.
struct ShrinkageDescription {
  bool operator==(const ShrinkageDescription&) const = default;

  float weights_per_unit = 0;
  MatrixView activation_sums;
};

struct TrainingDescription {
  bool operator==(const TrainingDescription&) const = default;

  NetworkDescription network;
  Estimator estimator = Estimator::kLocal;
  std::vector<BaselineDescription> baselines = {};   // one for each hidden level under `kNvil`
  std::vector<ShrinkageDescription> shrinkage = {};  // one for each hidden level
  int batch_size = 0;
  int sample_count = 1;             // per row; above 1 only under `kVimco`
  std::int64_t data_row_count = 0;  // the n of gFIC
  // The source of the batches, as in `GatherBatch`.
  TableView table;
  TableView missing_table;  // `words` is null if no cell is missing
  std::uint64_t seed = 0;
  bool is_ring_buffer = false;
  OptimizerState* optimizer_state = nullptr;
};

class TrainingExecutor {
 public:
  virtual ~TrainingExecutor() = default;

  /// Runs `step_count` steps from the step in the optimizer state. On return, all memory that the
  /// description names is current, and the caller may modify it. Not for use inside `run_repeated`.
  virtual void run_steps(std::int64_t step_count) = 0;
};

/// A gathered batch. Sample s of row r has the draw index r * samples per row + s.
struct ScoringBatch {
  BitsView data;
  BitsView missing_mask;               // `words` is null if no cell is missing
  const random::Key* keys;             // one for each draw
  MatrixView first_logits;             // of level 1, unshifted, for each data row; fused only
  std::span<const MatrixView> shifts;  // of the recognition logits of each hidden level, or empty
  MatrixView log_weights;              // one row, with a column for each draw
};

class ScoringExecutor {
 public:
  virtual ~ScoringExecutor() = default;

  /// Samples the hidden units and sets log p - log q. Not for use inside `run_repeated`.
  virtual void compute_log_weights(const ScoringBatch& batch) = 0;
};

}  // namespace fabia
