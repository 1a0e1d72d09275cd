// Samples the hidden units of a batch from q and evaluates log p. Training and scoring share it.
#pragma once

#include <span>
#include <vector>

#include "belief/execution/observed_batch.hpp"

namespace fabia::belief {

/// Owns `Activations`. Those that are empty are not computed.
struct ActivationBuffers {
  operator Activations() const { return {logits, on, off, residual}; }

  Matrix logits;
  Matrix on;
  Matrix off;
  Matrix residual;
};

/// A draw is one sample of all hidden units for one row. The const methods enqueue operators, and
/// accept any description with the constructor's widths.
class ForwardPass {
 public:
  /// `observed_batch` must outlive the pass.
  ForwardPass(Backend& backend, const NetworkDescription& network, ObservedBatch& observed_batch,
              IndexUsage index_usage);

  /// The number of draws in a batch that saturates the device.
  static int get_preferred_draw_count(const Backend& backend, const Network& network);

  int get_draw_count() const { return observed.get_draw_count(); }
  /// Returns a matrix with a row for each draw and a column for each unit of a hidden level.
  Matrix allocate_matrix(Backend& backend, int level) const;

  /// Samples levels 1 to `top_level`. If given, `logit_shifts[l - 1]` is added to the recognition
  /// logits of level l.
  void sample_latents(Backend& backend, const NetworkDescription& network, int top_level,
                      std::span<const MatrixView> logit_shifts = {}) const;
  /// Computes the terms of log p(data, units).
  void compute_log_joint(Backend& backend, const NetworkDescription& network) const;
  /// Returns `layer` applied to `input_level`. See `BlockBatch::encode_inputs` for `scratch`.
  Affine apply_layer(Backend& backend, const NetworkDescription& network,
                     const LayerDescription& layer, int input_level,
                     const MatrixView& scratch = {}) const;

  /// The partial sums of log p of `level` and above, minus log q of the levels above it. For level
  /// 0 they total the log weight, and for level l the learning signal of level l + 1.
  MatrixView get_log_weight_terms(int level) const;

  ObservedBatch& observed;
  // These are indexed by level, and are empty at level 0.
  std::vector<BitMatrix> units;  // with a last element without columns: the top layer's input
  std::vector<ActivationBuffers> recognition;
  std::vector<ActivationBuffers> generative;

 private:
  int get_partial_sum_count(int level) const {
    return level == 0 ? observed.get_partial_sum_count() : units[level].panel_count();
  }

  // The rows are ordered log p_0, -log q_1, log p_1, ..., so that each learning signal is a suffix.
  Matrix partial_sums_;
  std::vector<int> log_prob_offsets_;  // the first row of each level's log p
};

}  // namespace fabia::belief
