// The operators on ratings and graphs. The conventions are those of operators.hpp.
#pragma once

#include "backend/operators/matrix.hpp"
#include "backend/operators/operator_list.hpp"
#include "backend/operators/pair_loss.hpp"
#include "core/importance.hpp"
#include "core/random.hpp"
#include "core/symmetric.hpp"
#include "core/views.hpp"

namespace fabia {

/// Computes the Gaussian posterior of each user's factors and bias given those of the items, or
/// vice versa. A user is z = (factors, 1, bias) and occupies one column of each matrix, so that
/// each SIMD lane solves a different user.
struct SolveFactors {
  /// The rows of `diagnostics`.
  enum Diagnostic {
    kSquaredError,    // its expectation, minus the sum of the squared ratings
    kLogDeterminant,  // of the posterior precision
    kDiagnosticCount
  };

  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return means.slice_rows(0, 1); }
  FABIA_METHOD double estimate_cycles() const { return 2.0 * moments.row_count * means.row_count; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {moment_sums, rating_sums, prior_natural_mean},
            .writes = {means, moments, diagnostics}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    // The n unknowns are (factors, bias), and multiply the items' (factors, 1). Row n of the sums
    // holds the items' biases, which are subtracted from the ratings.
    const int n = means.row_count - 1, bias_offset = get_triangular_index(n, 0);
    const auto moment_at = [&](int index) FABIA_LAMBDA -> Real& { return at(moments, index); };
    const auto get_residual_sum = [&](int i) FABIA_LAMBDA {
      return at(rating_sums, i) - at(moment_sums, bias_offset + i);
    };

    for (int i = 0; i < bias_offset; ++i)
      moment_at(i) = prior_precision[i] + noise_precision * at(moment_sums, i);
    // Inflates the diagonal, because rounding in long sums could otherwise make a pivot negative.
    const Real inflation =
        1.0f + math::min(3e-8f * at(moment_sums, bias_offset - 1), math::splat<Real>(3e-3f));
    for (int i = 0; i < n; ++i) moment_at(get_triangular_index(i, i)) *= inflation + 1e-6f;
    Real log_determinant = {};
    invert_packed(n, moment_at, [&](Real pivot) FABIA_LAMBDA {
      log_determinant += math::log(pivot, math::IntOf<Real>{});
    });
    for (int i = 0; i < n; ++i) {
      Real mean = {};
      for (int j = 0; j < n; ++j)
        mean += moment_at(get_triangular_index(i, j)) *
                (at(prior_natural_mean, j) + noise_precision * get_residual_sum(j));
      at(means, i) = mean;
    }

    Real squared_error = at(moment_sums, get_triangular_index(n, n)) - 2.0f * at(rating_sums, n);
    for (int i = 0; i < n; ++i) {
      squared_error -= 2.0f * at(means, i) * get_residual_sum(i);
      for (int j = 0, index = get_triangular_index(i, 0); j <= i; ++j, ++index) {
        moment_at(index) += at(means, i) * at(means, j);
        squared_error += (j < i ? 2.0f : 1.0f) * moment_at(index) * at(moment_sums, index);
      }
    }
    at(diagnostics, kSquaredError) = squared_error;
    at(diagnostics, kLogDeterminant) = log_determinant;

    // Converts (factors, bias) to z by inserting the 1 before the bias.
    const int constant_index = n - 1;
    moment_at(get_triangular_index(n, n)) =
        moment_at(get_triangular_index(constant_index, constant_index));
    moment_at(get_triangular_index(n, constant_index)) = at(means, n) = at(means, constant_index);
    at(means, constant_index) = math::splat<Real>(1);
    for (int j = 0; j < constant_index; ++j)
      moment_at(bias_offset + j) = moment_at(get_triangular_index(constant_index, j));
    for (int j = 0; j <= constant_index; ++j)
      moment_at(get_triangular_index(constant_index, j)) = at(means, j);
  }

  MatrixView moment_sums;         // of E[z z'] over the items that the user rated, packed
  MatrixView rating_sums;         // the sum of rating times E[z] over them
  MatrixView prior_natural_mean;  // the prior's precision times its mean
  const float* prior_precision;   // packed
  float noise_precision;
  MatrixView means;
  MatrixView moments;
  MatrixView diagnostics;
};

/// Samples an independent Gaussian for each element. With an empty `log_sd` it copies the mean.
struct SampleGaussians {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return sample; }
  FABIA_METHOD double estimate_cycles() const { return log_sd ? 60 : 2; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {mean, log_sd, optimizer_state}, .writes = {sample}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    Real value = at(mean, row);
    if (log_sd) {
      const random::Key step_key = random::mix(key + (optimizer_state ? optimizer_state->step : 0));
      value += math::exp(at(log_sd, row)) *
               random::normal<Real>(step_key, row_ids ? row_ids[row] : row, at.get_column());
    }
    at.store(sample, row, value);
  }

  MatrixView mean;
  MatrixView log_sd;
  random::Key key;
  const OptimizerState* optimizer_state;  // may be null
  const int* row_ids;  // select the rows' random streams; null for the row indices
  MatrixView sample;
};

/// Takes an Adam step on the variational bound of Gaussians whose prior has mean zero, using the
/// reparameterization gradient.
struct UpdateGaussians {
  static constexpr float kMaxLogSd = 3;

  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return gradient; }
  FABIA_METHOD double estimate_cycles() const { return 30; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {sample, optimizer_state}, .writes = {gradient, mean, log_sd}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    const Adam adam{optimizer_state->adam.step_size * learning_rate_scale,
                    optimizer_state->adam.scaled_epsilon};
    const Real sample_gradient = at(gradient, row), precision = at(prior_precision, 0);
    Real& mean_value = at(mean.value, row);
    if (log_sd.value) {
      Real& log_sd_value = at(log_sd.value, row);
      const Real log_sd_gradient = sample_gradient * (at(sample, row) - mean_value) + 1.0f -
                                   precision * math::exp(2.0f * log_sd_value);
      adam.update(log_sd_gradient, log_sd_value, at(log_sd.first_moment, row),
                  at(log_sd.second_moment, row));
      log_sd_value = math::copy_sign(math::clamp_abs(log_sd_value, 30), log_sd_value);
      log_sd_value = math::min(log_sd_value, math::splat<Real>(kMaxLogSd));
    }
    adam.update(sample_gradient - precision * mean_value, mean_value, at(mean.first_moment, row),
                at(mean.second_moment, row));
    at(gradient, row) = Real{};
  }

  MatrixView sample;
  MatrixView gradient;         // of the log-likelihood, with respect to `sample`; reset to zero
  MatrixView prior_precision;  // of each column
  const OptimizerState* optimizer_state;
  float learning_rate_scale;  // multiplies the schedule's learning rate
  ParameterView mean;
  ParameterView log_sd;  // empty for a point estimate
};

/// Feature c of a pair is a linear combination of these terms, where u and v are element c of its
/// two embeddings. The coefficient matrix has one row per term.
struct PairFeatureCoefficients {
  enum Row {
    kProduct,   // u v
    kLeft,      // u
    kRight,     // v
    kSquares,   // u^2 + v^2
    kDiagonal,  // 1 if both endpoints have the same index
    kIntercept,
    kRowCount
  };
};

struct ComputePairFeatures {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return features; }
  FABIA_METHOD double estimate_cycles() const { return 10; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {left, right}, .writes = {features}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int pair, ColumnAccessor at) const {
    const auto u = at(left, left_indices[pair]), v = at(right, right_indices[pair]);
    at(features, pair) = at(coefficients, PairFeatureCoefficients::kProduct) * u * v +
                         at(coefficients, PairFeatureCoefficients::kLeft) * u +
                         at(coefficients, PairFeatureCoefficients::kRight) * v +
                         at(coefficients, PairFeatureCoefficients::kSquares) * (u * u + v * v) +
                         at(coefficients, PairFeatureCoefficients::kDiagonal) *
                             (left_indices[pair] == right_indices[pair] ? 1.0f : 0.0f) +
                         at(coefficients, PairFeatureCoefficients::kIntercept);
  }

  const int* left_indices;
  const int* right_indices;
  MatrixView left;  // embeddings
  MatrixView right;
  MatrixView coefficients;
  MatrixView features;
};

/// In place.
struct ApplyTanh {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return values; }
  FABIA_METHOD double estimate_cycles() const { return 15; }
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {}, .writes = {values}}; }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    const auto x = at(values, row);
    at(values, row) =
        math::tanh(x, math::Bernoulli<typename ColumnAccessor::Real>::compute_odds(2.0f * x));
  }

  MatrixView values;
};

/// outputs = features @ readout + hidden @ hidden_readout. The last two may be empty.
struct ComputeReadout {
  static constexpr auto kCategory = OperatorCategory::kRowReduction;
  FABIA_METHOD MatrixView get_shape() const { return features; }
  FABIA_METHOD double estimate_cycles() const { return 10; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {features, readout, hidden, hidden_readout}, .writes = {outputs}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int pair) const {
    typename ColumnAccessor::Real sum = {};
    for (int i = 0; i < ColumnAccessor::count(features); ++i)
      sum += ColumnAccessor{i}(features, pair) * ColumnAccessor{i}(readout, 0);
    for (int i = 0; i < ColumnAccessor::count(hidden); ++i)
      sum += ColumnAccessor{i}(hidden, pair) * ColumnAccessor{i}(hidden_readout, 0);
    outputs(0, pair) = ColumnAccessor::sum(sum);
  }

  MatrixView features;
  MatrixView readout;
  MatrixView hidden;
  MatrixView hidden_readout;
  MatrixView outputs;
};

/// Computes the gradient of the weighted log-likelihood with respect to each output.
struct ComputeLossGradient {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return output_gradients; }
  FABIA_METHOD double estimate_cycles() const { return 15; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {outputs}, .writes = {output_gradients}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int, ColumnAccessor at) const {
    at(output_gradients, 0) =
        likelihood_weight * at(weights, 0) *
        compute_output_gradient<typename ColumnAccessor::Real>(loss, at(values, 0), at(outputs, 0));
  }

  PairLoss loss;
  MatrixView outputs;
  MatrixView values;
  MatrixView weights;
  float likelihood_weight;
  MatrixView output_gradients;
};

/// Multiplies `gradients` by the derivative of tanh, in place. With a `hidden_readout`, they are
/// first set to output_gradients.T @ hidden_readout.
struct BackpropagateTanh {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return gradients; }
  FABIA_METHOD double estimate_cycles() const { return 4; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {hidden, output_gradients, hidden_readout}, .writes = {gradients}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int pair, ColumnAccessor at) const {
    const auto activation = at(hidden, pair);
    at(gradients, pair) =
        (hidden_readout ? output_gradients(0, pair) * at(hidden_readout, 0) : at(gradients, pair)) *
        (1.0f - activation * activation);
  }

  MatrixView hidden;
  MatrixView output_gradients;
  MatrixView hidden_readout;
  MatrixView gradients;
};

/// A pair that refers to some embedding row, and the row at its other endpoint.
struct IncidentPair {
  int pair_index;
  int other_row;
};

/// Accumulates the gradient of one endpoint's embeddings. Each row gathers from its incident pairs,
/// so no atomics are needed.
struct AccumulateEmbeddingGradient {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return gradient; }
  FABIA_METHOD double estimate_cycles() const {
    return 10 + 5.0 * output_gradients.column_count / gradient.row_count;
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {embeddings, other_embeddings, output_gradients, readout, hidden_gradients},
            .writes = {gradient}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    typename ColumnAccessor::Real gradient_sum = {}, product_sum = {};
    for (std::int64_t i = row_offsets[row]; i < row_offsets[row + 1]; ++i) {
      auto feature_gradient = output_gradients(0, incident_pairs[i].pair_index) * at(readout, 0);
      if (hidden_gradients) feature_gradient += at(hidden_gradients, incident_pairs[i].pair_index);
      gradient_sum += feature_gradient;
      product_sum += feature_gradient * at(other_embeddings, incident_pairs[i].other_row);
    }
    at(gradient, row) +=
        product_sum * at(coefficients, PairFeatureCoefficients::kProduct) +
        gradient_sum *
            (at(coefficients, endpoint) +
             2.0f * at(coefficients, PairFeatureCoefficients::kSquares) * at(embeddings, row));
  }

  const std::int64_t* row_offsets;
  const IncidentPair* incident_pairs;
  PairFeatureCoefficients::Row endpoint;  // kLeft or kRight
  MatrixView embeddings;
  MatrixView other_embeddings;
  MatrixView coefficients;
  MatrixView output_gradients;
  MatrixView readout;
  MatrixView hidden_gradients;  // of the features, from the hidden layers; may be empty
  MatrixView gradient;
};

/// Sets the responsibilities of rows [first_row, end_row) to softmax(logits + shared_logits), and
/// normalizes those of the other rows. Resets the logits to zero.
struct AssignBlocks {
  static constexpr auto kCategory = OperatorCategory::kRowReduction;
  FABIA_METHOD MatrixView get_shape() const { return logits; }
  FABIA_METHOD double estimate_cycles() const { return 50; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {shared_logits}, .writes = {logits, responsibilities, row_statistics}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row) const {
    using Real = typename ColumnAccessor::Real;
    const int accessor_count = ColumnAccessor::count(logits);
    const auto get_logit = [&](ColumnAccessor at) FABIA_LAMBDA {
      return at.is_within(logits) ? at(logits, row) + at(shared_logits, 0)
                                  : math::splat<Real>(-1e30f);
    };
    Real max_value = get_logit(ColumnAccessor{0}), sum_exp = {}, entropy = {};
    for (int i = 1; i < accessor_count; ++i)
      max_value = math::max(max_value, get_logit(ColumnAccessor{i}));
    max_value = math::splat<Real>(ColumnAccessor::max(max_value));
    for (int i = 0; i < accessor_count; ++i) {
      const ColumnAccessor at{i};
      Real& probability = at(responsibilities, row);
      if (row >= first_row && row < end_row)
        probability =
            at.is_within(logits) ? compute_relative_weight(get_logit(at), max_value) : Real{};
      sum_exp += probability;
      at(logits, row) = Real{};
    }
    const float scale = 1 / ColumnAccessor::sum(sum_exp);
    for (int i = 0; i < accessor_count; ++i) {
      const Real probability = ColumnAccessor{i}(responsibilities, row) *= scale;
      entropy -= probability *
                 math::log(math::max(probability, math::splat<Real>(1e-30f)), math::IntOf<Real>{});
    }
    row_statistics(row, 0) = 1;
    row_statistics(row, 1) = ColumnAccessor::sum(entropy);
  }

  MatrixView logits;
  MatrixView shared_logits;
  int first_row;
  int end_row;
  MatrixView responsibilities;
  MatrixView row_statistics;  // 1, and the row's entropy
};

using RelationalOperators =
    OperatorList<SolveFactors, SampleGaussians, UpdateGaussians, ComputePairFeatures, ApplyTanh,
                 ComputeReadout, ComputeLossGradient, BackpropagateTanh,
                 AccumulateEmbeddingGradient, AssignBlocks>;

}  // namespace fabia
