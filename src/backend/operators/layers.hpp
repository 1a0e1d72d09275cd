// Forward and update operators of sigmoid layers. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/optimizer_state.hpp"
#include "core/random.hpp"
#include "core/views.hpp"
#include "core/weight_prior.hpp"

namespace fabia {

/// logits = (input - center) @ weights + bias. `input` may have no columns. If `bias` has several
/// rows, each is broadcast over an equal number of consecutive input rows.
struct Affine {
  FABIA_METHOD RegionSet get_regions() const { return {input, center, weights, bias}; }

  BitsView input;
  const float* center = nullptr;  // null for zero
  MatrixView weights;
  MatrixView bias;
};

/// The optional outputs of a sigmoid layer.
struct Activations {
  FABIA_METHOD RegionSet get_regions() const { return {logits, on, off, residual}; }

  MatrixView logits = {};
  MatrixView on = {};        // sigmoid(logits)
  MatrixView off = {};       // sigmoid(-logits)
  MatrixView residual = {};  // units - on
};

/// Samples `units` from sigmoid(affine), and computes -log q. If `units` has n times as many rows
/// as the input, each input row gives n consecutive samples.
struct SampleLayer {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {affine, keys, logit_shifts},
            .writes = {units, activations, negative_log_prob}};
  }

  Affine affine;
  const random::Key* keys;
  std::uint32_t level;
  const std::uint32_t* unit_ids;  // padded to whole panels
  BitsView units;
  Activations activations = {};
  MatrixView negative_log_prob = {};  // partial sums
  MatrixView logit_shifts = {};       // added to the logits; broadcast like the bias
};

/// Computes log p of `units` under sigmoid(affine). If the input has n times as many rows as
/// `units`, each row of `units` is scored against n consecutive input rows. Empty `units` are all
/// 0. A missing or categorical unit is 0 with probability 1, but its logit is still stored.
struct ScoreLayer {
  FABIA_METHOD unsigned get_excluded_mask(int panel, int row) const {
    return (missing_mask.words ? missing_mask.get_word(panel, row) : 0) |
           (categorical_mask ? categorical_mask[panel] : 0);
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {affine, units.words, missing_mask.words}, .writes = {activations, log_prob}};
  }

  Affine affine;
  BitsView units = {};
  Activations activations = {};
  MatrixView log_prob = {};    // partial sums
  BitsView missing_mask = {};  // of `units`
  /// The columns that `ScoreGroups` scores, one word per panel.
  const std::uint16_t* categorical_mask = nullptr;
};

/// scores(r, j) = log p(children | unit j = 1) - log p(children | unit j = 0), with the other units
/// fixed.
struct ComputeBernoulliFlipScores {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {children, on, off, weights, units.words}, .writes = {workspace, scores}};
  }

  BitsView children;
  MatrixView on;   // of `children`, given `units`
  MatrixView off;  // on + off must be 1 in the padding too, as the layer operators leave it
  MatrixView weights;
  BitsView units;
  void* workspace;  // `Backend::get_flip_workspace_bytes` bytes, initially zero
  MatrixView scores;
};

/// One Adam update. The weight gradient, which is never stored, is
/// (input - center).T @ logit_gradients - prior.compute_penalty_gradient(weights).
struct UpdateLayer {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {input.words, input.column_index, missing_mask.words,
                      missing_mask.column_index, center, logit_gradients, optimizer_state},
            .writes = {weights, bias}};
  }

  BitsView input;
  const float* center;  // padded to whole panels
  MatrixView logit_gradients;
  WeightPrior prior;
  const OptimizerState* optimizer_state;
  ParameterView weights;
  ParameterView bias;
  float min_weight = -__builtin_inff();  // updated weights are clamped to this
  BitsView missing_mask = {};            // a missing input counts as its `center`
};

using LayerOperators =
    OperatorList<SampleLayer, ScoreLayer, ComputeBernoulliFlipScores, UpdateLayer>;

}  // namespace fabia
