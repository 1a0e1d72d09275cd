#include "relational/embedding/embedding_optimizer.hpp"

#include <algorithm>
#include <numeric>

#include "core/validation.hpp"

namespace fabia::relational {
namespace {

constexpr int kPairsPerPartialSum = 256;

/// First checks that all the memory of training is available.
PairForwardPass allocate_forward_pass(Backend& backend, const PairNetworkConfig& config,
                                      const PairNetwork& network, int max_batch_size) {
  const auto width = network.feature_coefficients.columns;
  double bytes = 2 * Matrix::estimate_bytes(max_batch_size, width);
  for (const int unit_count : config.hidden_widths)
    bytes += 2 * Matrix::estimate_bytes(max_batch_size, unit_count);
  for (const SparseMatrix& features : config.side_features)
    bytes += 12 * Matrix::estimate_bytes(features.row_count() + features.column_count, width);
  backend.require_memory(bytes, concat("a network with batches of ", max_batch_size, " pairs"));
  return PairForwardPass(backend, network, max_batch_size);
}

PairHead<VariationalParameter> upload_head(Backend& backend, const PairHead<DiagonalGaussian>& head,
                                           bool is_variational) {
  constexpr float kLearningRateScale = 0.2f;
  constexpr double kReadoutPriorSd = 30;  // effectively flat
  constexpr double kVariationalPriorSd = 0.3, kPointEstimatePriorSd = 0.05;
  return head.transform([&](const DiagonalGaussian& parameter) -> VariationalParameter {
    // A point estimate has a fixed readout. Otherwise it could scale the readout up and the
    // embeddings down, which would cancel their prior.
    if (&parameter == &head.readout)
      return {backend, parameter, kReadoutPriorSd, is_variational ? kLearningRateScale : 0};
    return {backend, parameter, is_variational ? kVariationalPriorSd : kPointEstimatePriorSd,
            kLearningRateScale};
  });
}

/// Splits a table with the panels (shared, source, target) into the left and the right table.
std::vector<DiagonalGaussian> split_directed_table(const DiagonalGaussian& table) {
  std::vector<int> source_columns(2 * kPanelWidth);
  std::iota(source_columns.begin(), source_columns.end(), 0);
  std::vector<int> target_columns = source_columns;
  std::iota(target_columns.begin() + kPanelWidth, target_columns.end(), 2 * kPanelWidth);
  return {table.select_columns(source_columns), table.select_columns(target_columns)};
}

}  // namespace

EmbeddingOptimizer::EmbeddingOptimizer(Backend& backend, const PairNetworkConfig& config,
                                       const LearningRateSchedule& schedule, int max_batch_size,
                                       random::Key key)
    : backend_(backend),
      config_(config),
      key_(key),
      initial_network_(initialize_network(config, random::mix(key))),
      forward_pass_(allocate_forward_pass(backend, config, initial_network_, max_batch_size)),
      head_(upload_head(backend, initial_network_.head, config.is_variational)),
      output_gradients_(backend, max_batch_size),
      zero_bound_(backend, 1, 1) {
  const int table_width =
      forward_pass_.feature_coefficients.column_count + (config.is_directed ? kPanelWidth : 0);
  for (const SparseMatrix& features : config.side_features)
    tables_.emplace_back(backend, config, features, table_width, ++key);

  int max_width = 0;
  for (const Matrix& activations : forward_pass_.activations) {
    max_width = std::max(max_width, activations.column_count);
    if (head_.get_depth() > 0)
      activation_gradients_.emplace_back(backend, max_batch_size, activations.column_count);
  }
  partial_sums_ = Matrix(backend, ceil_div(max_batch_size, kPairsPerPartialSum), max_width);
  for (const auto& layer : head_.hidden_layers) {
    const Matrix& weights = layer.weights.sample;
    transposed_weights_.emplace_back(backend, weights.column_count, weights.row_count);
  }

  OptimizerState optimizer_state;
  optimizer_state.schedule = schedule;
  optimizer_state.set_step(0, 1);
  optimizer_state_ = Buffer(backend, std::vector{optimizer_state});
}

void EmbeddingOptimizer::run_epochs(std::span<const DevicePairBatch> batches, int epoch_count,
                                    double likelihood_weight) {
  backend_.run_repeated(epoch_count, [&] {
    for (const DevicePairBatch& batch : batches)
      enqueue_step(batch, static_cast<float>(likelihood_weight));
  });
  step_count_ += epoch_count * std::ssize(batches);
}

std::vector<const VariationalParameter*> EmbeddingOptimizer::list_parameters() const {
  std::vector<const VariationalParameter*> parameters;
  for (const EmbeddingTable& table : tables_)
    parameters.insert(parameters.end(), {&table.residuals, &table.feature_weights});
  std::ranges::copy(head_.list_parameters(), std::back_inserter(parameters));
  return parameters;
}

MatrixView EmbeddingOptimizer::get_endpoint_columns(PairFeatureCoefficients::Row endpoint,
                                                    MatrixView table) const {
  table.column_count = forward_pass_.feature_coefficients.column_count;
  if (config_.is_directed && endpoint == PairFeatureCoefficients::kRight)
    table.stride *= 2;  // skips the source panel
  return table;
}

void EmbeddingOptimizer::enqueue_step(const DevicePairBatch& batch, float likelihood_weight) {
  using enum PairFeatureCoefficients::Row;
  const int pair_count = batch.size();
  const std::vector<const VariationalParameter*> parameters = list_parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i)
    parameters[i]->enqueue_sampling(backend_, random::derive_key(key_, i), optimizer_state_.data());
  for (const EmbeddingTable& table : tables_) table.enqueue_forward(backend_);

  const MatrixView left = get_endpoint_columns(kLeft, tables_.front().sample);
  const MatrixView right = get_endpoint_columns(kRight, tables_.back().sample);
  forward_pass_.enqueue_operators(backend_, pair_count, {batch.left.indices.data(), left},
                                  {batch.right.indices.data(), right}, get_samples(head_));
  const MatrixView output_gradients = view_as_row(output_gradients_, pair_count);
  backend_.run(ComputeLossGradient{config_.loss, view_as_row(forward_pass_.outputs, pair_count),
                                   view_as_row(batch.values, pair_count),
                                   view_as_row(batch.weights, pair_count), likelihood_weight,
                                   output_gradients});

  const MatrixView feature_gradients = enqueue_head_backward(pair_count, output_gradients);
  const auto accumulate_gradient =
      [&](PairFeatureCoefficients::Row endpoint, const DevicePairBatch::Endpoint& pairs,
          const MatrixView& embeddings, const MatrixView& other_embeddings,
          const EmbeddingTable& table) {
        backend_.run(AccumulateEmbeddingGradient{
            pairs.row_offsets.data(), pairs.incident_pairs.data(), endpoint, embeddings,
            other_embeddings, forward_pass_.feature_coefficients, output_gradients,
            head_.readout.sample, feature_gradients,
            get_endpoint_columns(endpoint, table.residuals.gradient)});
      };
  accumulate_gradient(kLeft, batch.left, left, right, tables_.front());
  accumulate_gradient(kRight, batch.right, right, left, tables_.back());
  for (const EmbeddingTable& table : tables_) table.enqueue_backward(backend_);

  for (const VariationalParameter* const parameter : parameters) {
    backend_.run(UpdateGaussians{parameter->sample, parameter->gradient, parameter->prior_precision,
                                 optimizer_state_.data(), parameter->learning_rate_scale,
                                 parameter->mean, parameter->log_sd});
  }
  backend_.run(FinishStep{zero_bound_, optimizer_state_.data()});
}

MatrixView EmbeddingOptimizer::enqueue_head_backward(int pair_count,
                                                     const MatrixView& output_gradients) const {
  const auto get_activations = [&](int level) {
    return forward_pass_.activations[level].slice_rows(0, pair_count);
  };
  const auto get_gradients = [&](int level) {
    return activation_gradients_[level].slice_rows(0, pair_count);
  };
  const int depth = head_.get_depth();
  enqueue_weighted_sum(get_activations(0), output_gradients, head_.readout.gradient);
  if (depth == 0) return {};
  enqueue_weighted_sum(get_activations(depth), output_gradients, head_.hidden_readout->gradient);
  for (int layer = depth - 1; layer >= 0; --layer) {
    const auto& [weights, bias] = head_.hidden_layers[layer];
    const MatrixView gradients = get_gradients(layer + 1);
    const MatrixView hidden_readout =
        layer == depth - 1 ? MatrixView(head_.hidden_readout->sample) : MatrixView();
    backend_.run(
        BackpropagateTanh{get_activations(layer + 1), output_gradients, hidden_readout, gradients});
    backend_.run(MultiplyTransposed{get_activations(layer), gradients, weights.gradient});
    enqueue_weighted_sum(gradients, {}, bias.gradient);
    backend_.run(Transpose{weights.sample, transposed_weights_[layer]});
    backend_.run(Multiply{gradients, transposed_weights_[layer], {}, get_gradients(layer)});
  }
  return get_gradients(0);
}

// In two stages, so that each thread first sums the pairs that are in its cache.
void EmbeddingOptimizer::enqueue_weighted_sum(const MatrixView& values,
                                              const MatrixView& pair_weights,
                                              const MatrixView& total) const {
  const MatrixView partial_sums =
      partial_sums_.slice_rows(0, ceil_div(values.row_count, kPairsPerPartialSum))
          .slice_columns(0, values.column_count);
  backend_.run(CombineSamples{values, pair_weights, partial_sums});
  backend_.run(CombineSamples{partial_sums, {}, total});
}

void EmbeddingOptimizer::update_priors() {
  for (EmbeddingTable& table : tables_) {
    table.residuals.update_prior(backend_);
    table.feature_weights.update_prior(backend_);
  }
}

double EmbeddingOptimizer::compute_log_likelihood(const PairBatch& last_batch) const {
  const std::vector<float> outputs = forward_pass_.outputs.download(backend_);
  double sum = 0;
  for (int i = 0; i < last_batch.size(); ++i) {
    sum += last_batch.weights[i] *
           compute_pair_log_likelihood(config_.loss, last_batch.values[i], outputs[i]);
  }
  return sum;
}

PairNetwork EmbeddingOptimizer::download_network() const {
  std::vector<DiagonalGaussian> embeddings;
  for (const EmbeddingTable& table : tables_) embeddings.push_back(table.download(backend_));
  if (config_.is_directed) embeddings = split_directed_table(embeddings.front());
  return {config_.loss, initial_network_.feature_coefficients, std::move(embeddings),
          head_.transform(
              [&](const VariationalParameter& parameter) { return parameter.download(backend_); })};
}

}  // namespace fabia::relational
