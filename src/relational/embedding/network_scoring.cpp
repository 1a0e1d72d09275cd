#include "relational/embedding/network_scoring.hpp"

#include <algorithm>

#include "relational/embedding/pair_forward_pass.hpp"

namespace fabia::relational {
namespace {

/// The distinct embedding rows that one side of a batch refers to, in backend memory.
struct GatheredEmbeddings {
  DeviceGaussian embeddings;
  Buffer<int> ids;      // each gathered row's index in the full table
  Buffer<int> indices;  // each pair's index among the gathered rows
};

GatheredEmbeddings gather_embeddings(Backend& backend, const DiagonalGaussian& table,
                                     std::vector<int> indices) {
  std::vector<int> ids = indices;
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (int& index : indices)
    index = static_cast<int>(std::ranges::lower_bound(ids, index) - ids.begin());
  return {{backend, table.select_rows(ids)}, {backend, ids}, {backend, indices}};
}

}  // namespace

PairScores score_pairs(Backend& backend, const PairNetwork& network, std::span<const Pair> pairs,
                       int sample_count, const std::function<void()>& poll) {
  constexpr std::size_t kMaxBatchSize = 8192;
  if (network.get_left_embeddings().is_point_estimate()) sample_count = 1;
  const PairForwardPass forward_pass(backend, network, std::min(pairs.size(), kMaxBatchSize));
  const PairHead<DeviceGaussian> head = network.head.transform(
      [&](const DiagonalGaussian& parameter) { return DeviceGaussian(backend, parameter); });
  const std::vector<const DeviceGaussian*> head_parameters = head.list_parameters();
  const PairHead<MatrixView> head_samples = get_samples(head);

  std::vector<double> means(pairs.size()), mean_squares(pairs.size());
  for (std::size_t first = 0; first < pairs.size(); first += kMaxBatchSize) {
    if (poll) poll();
    const int batch_size = std::min(kMaxBatchSize, pairs.size() - first);
    std::vector<int> left_indices, right_indices;
    for (auto [left, right] : pairs.subspan(first, batch_size)) {
      if (network.is_symmetric() && left > right) std::swap(left, right);
      left_indices.push_back(left);
      right_indices.push_back(right);
    }
    const auto left = gather_embeddings(backend, network.get_left_embeddings(), left_indices);
    const auto right = gather_embeddings(backend, network.get_right_embeddings(), right_indices);
    for (int sample = 0; sample < sample_count; ++sample) {
      backend.run_repeated(1, [&] {
        std::uint64_t stream = 0;
        const auto derive_next_key = [&] {
          return random::derive_key(stream++, static_cast<std::uint64_t>(sample));
        };
        left.embeddings.enqueue_sampling(backend, derive_next_key(), nullptr, left.ids.data());
        right.embeddings.enqueue_sampling(backend, derive_next_key(), nullptr, right.ids.data());
        for (const DeviceGaussian* const parameter : head_parameters)
          parameter->enqueue_sampling(backend, derive_next_key());
        forward_pass.enqueue_operators(
            backend, batch_size, {left.indices.data(), left.embeddings.sample},
            {right.indices.data(), right.embeddings.sample}, head_samples);
      });
      forward_pass.outputs.inspect(backend, [&](const float* outputs) {
        for (int i = 0; i < batch_size; ++i) {
          const double value = compute_expected_value(network.loss, outputs[i]);
          means[first + i] += value / sample_count;
          mean_squares[first + i] += value * value / sample_count;
        }
      });
    }
  }
  PairScores scores{std::move(means), std::move(mean_squares)};
  for (std::size_t i = 0; i < pairs.size(); ++i)
    scores.variances[i] -= scores.means[i] * scores.means[i];
  return scores;
}

}  // namespace fabia::relational
