// The forward pass of a pair network, shared by training and scoring.
#pragma once

#include <vector>

#include "relational/embedding/pair_network.hpp"

namespace fabia::relational {

/// Views the first `count` floats of a buffer as a matrix with one row.
inline MatrixView view_as_row(const Buffer<float>& values, int count) {
  return {values.data(), 1, count, 1};
}

template <class Gaussian>
PairHead<MatrixView> get_samples(const PairHead<Gaussian>& head) {
  return head.transform(
      [](const DeviceGaussian& gaussian) -> MatrixView { return gaussian.sample; });
}

struct PairForwardPass {
  /// The inputs on one side of the pairs.
  struct Endpoint {
    const int* indices;  // each pair's row of `embeddings`
    MatrixView embeddings;
  };

  PairForwardPass(Backend& backend, const PairNetwork& network, int max_batch_size);

  void enqueue_operators(Backend& backend, int pair_count, const Endpoint& left,
                         const Endpoint& right, const PairHead<MatrixView>& head) const;

  Matrix feature_coefficients;
  std::vector<Matrix> activations;  // the pair features, then the output of each hidden layer
  Buffer<float> outputs;
};

}  // namespace fabia::relational
