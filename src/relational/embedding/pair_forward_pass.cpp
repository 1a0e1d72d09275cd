#include "relational/embedding/pair_forward_pass.hpp"

namespace fabia::relational {

PairForwardPass::PairForwardPass(Backend& backend, const PairNetwork& network, int max_batch_size)
    : feature_coefficients(backend, network.feature_coefficients),
      activations{Matrix(backend, max_batch_size, feature_coefficients.column_count)},
      outputs(backend, max_batch_size) {
  for (const auto& layer : network.head.hidden_layers)
    activations.emplace_back(backend, max_batch_size, layer.weights.mean.columns);
}

void PairForwardPass::enqueue_operators(Backend& backend, int pair_count, const Endpoint& left,
                                        const Endpoint& right,
                                        const PairHead<MatrixView>& head) const {
  const auto get_activations = [&](int level) {
    return activations[level].slice_rows(0, pair_count);
  };
  const int depth = head.get_depth();
  backend.run(ComputePairFeatures{left.indices, right.indices, left.embeddings, right.embeddings,
                                  feature_coefficients, get_activations(0)});
  for (int layer = 0; layer < depth; ++layer) {
    const auto& [weights, bias] = head.hidden_layers[layer];
    backend.run(Multiply{get_activations(layer), weights, bias, get_activations(layer + 1)});
    backend.run(ApplyTanh{get_activations(layer + 1)});
  }
  backend.run(ComputeReadout{
      get_activations(0), head.readout, depth > 0 ? get_activations(depth) : MatrixView(),
      head.hidden_readout.value_or(MatrixView()), view_as_row(outputs, pair_count)});
}

}  // namespace fabia::relational
