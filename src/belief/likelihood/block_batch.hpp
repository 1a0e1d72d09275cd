// The backend side of a likelihood: how a column block's rows are encoded, and which operators
// compute its terms. Column indices and views are relative to the block.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "backend/executors.hpp"
#include "backend/storage.hpp"
#include "fabia/data.hpp"

namespace fabia::belief {

struct ColumnSums;

/// Enqueues a copy of the current batch's rows from `table` to `target`. With `derives_keys`, the
/// same operator derives the random keys of the batch.
using GatherFunction =
    std::function<void(const TableView& table, const BitsView& target, bool derives_keys)>;

struct BatchConfig {
  int sample_count = 1;                             // latent samples per row
  int unit_count = 0;                               // the width of the first hidden level
  bool is_sparse = false;                           // whether binary inputs get a sparse index
  float* column_means = nullptr;                    // in backend memory
  const OptimizerState* optimizer_state = nullptr;  // selects the ring slot; null in scoring
};

/// A result of the generative layer that needs buffers.
enum class BlockOutput { kLogLikelihood, kResidual, kFlipScores, kPredictions };

/// One block's inputs and outputs in a forward pass. The const methods enqueue operators.
class BlockBatch {
 public:
  virtual ~BlockBatch() = default;

  /// Allocates the input buffers that the rows now in the encoder need.
  virtual void allocate_inputs(Backend&) {}
  /// Makes `add_log_likelihood` retain what `output` needs. `kLogLikelihood` is requested first.
  virtual void allocate_output(Backend& backend, BlockOutput output) = 0;

  virtual void gather_inputs(Backend& backend, const GatherFunction& gather) const = 0;
  /// Returns `layer` applied to the inputs minus `center`. A product that `Affine` cannot express
  /// is enqueued first, into `scratch`, which may be empty if `layer` feeds the first hidden level.
  virtual Affine encode_inputs(Backend& backend, const LayerDescription& layer, const float* center,
                               const MatrixView& scratch) const = 0;
  /// Applies Adam to a layer that `encode_inputs` was given.
  virtual void update_input_layer(Backend& backend, const LayerDescription& layer,
                                  const float* center, const MatrixView& logit_gradients) const = 0;

  /// Writes log p(block | logits) to the `get_partial_sum_count()` rows of `partial_sums`.
  virtual void add_log_likelihood(Backend& backend, const Affine& logits,
                                  const MatrixView& partial_sums) const = 0;
  /// Sets scores(draw, j) = log p(block | unit j on) - log p(block | unit j off).
  virtual void compute_flip_scores(Backend& backend, const MatrixView& weights,
                                   const BitsView& units, const MatrixView& scores) const = 0;
  /// Sets each cell's expected value given the rest of its row. Required for `RowFormat::kCells`.
  virtual void predict_values(Backend& backend, const MatrixView& importance_weights,
                              const MatrixView& predictions) const;

  virtual int get_partial_sum_count() const = 0;
  /// The gradient of the log-likelihood with respect to the logits.
  virtual MatrixView get_residual() const = 0;
  /// The gathered inputs that a fused executor reads, if they are binary.
  virtual BitsView get_bits() const { return {}; }
  virtual BitsView get_missing_mask() const { return {}; }
  /// Counts whose unigram log-probability NVIL subtracts from its learning signal, if any.
  virtual CountsView get_baseline_counts() const { return {}; }
};

struct EncoderConfig {
  int slot_count = 1;  // batches in the ring buffer
  int batch_size = 0;  // distinct rows per batch
  int copy_count = 1;  // consecutive copies of each row in a forward pass
  IndexUsage index_usage = IndexUsage::kForward;
  bool has_nvil_baseline = false;
};

/// The rows for consecutive slots. Both functions take a row's position within these slots.
struct RowSelection {
  int first_slot = 0;
  int slot_count = 1;
  std::function<std::int64_t(std::int64_t)> get_row_index;
  /// The key with which probabilities are sampled to 0 or 1. If empty they are retained, and the
  /// batch supports only `encode_inputs`.
  std::function<random::Key(std::int64_t)> get_sampling_key = {};
};

/// Bit-packed rows in backend memory. `words` is null in a table that is not in use.
struct PackedTables {
  TableView values;
  TableView missing_mask = {};
};

/// Converts a block's rows to the format that its operators read, for training and for scoring.
class BlockEncoder {
 public:
  virtual ~BlockEncoder() = default;

  /// Receives the statistics of all `row_count` training rows so far.
  virtual void set_statistics(Backend& backend, std::span<const ColumnSums> sums,
                              std::int64_t row_count) = 0;
  /// Tries to encode all of `data`, in order, within `max_bytes`. If it returns true,
  /// `encode_batch` is not needed until `release_dataset`, and `data` must live until then.
  virtual bool cache_dataset(Backend&, const Data& /*data*/, double /*max_bytes*/) { return false; }
  virtual void release_dataset() {}
  /// Validates and encodes the selected rows into their slots.
  virtual void encode_batch(Backend& backend, const Data& data, const RowSelection& selection) = 0;

  virtual PackedTables get_tables() const = 0;
  /// The encoder must outlive the batch.
  virtual std::unique_ptr<BlockBatch> create_batch(Backend& backend,
                                                   const BatchConfig& config) const = 0;
};

}  // namespace fabia::belief
