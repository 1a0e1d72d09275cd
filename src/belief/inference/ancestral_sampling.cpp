#include "belief/inference/ancestral_sampling.hpp"

#include <algorithm>

#include "belief/execution/forward_pass.hpp"

namespace fabia::belief {
namespace {

struct LatentBatch {
  std::int64_t first_row;
  const BitMatrix& first_level;
  std::span<const random::Key> keys;  // of the valid rows
  const random::Key* device_keys;
};

void for_each_latent_batch(const Network& network, std::int64_t row_count,
                           const ScoreOptions& options,
                           const std::function<void(Backend&, const LatentBatch&)>& visit) {
  const std::unique_ptr<Backend> backend = create_backend(options.device);
  const NetworkDescription description = network.describe_network();
  const int depth = network.get_depth();
  const int batch_size = std::clamp<std::int64_t>(
      row_count, 1, ForwardPass::get_preferred_draw_count(*backend, network));
  std::vector<BitMatrix> units(1);  // by level; the last has no columns
  for (int level = 1; level <= depth + 1; ++level) {
    units.emplace_back(*backend, batch_size, network.get_width(level),
                       level <= depth ? IndexUsage::kForward : IndexUsage::kNone);
  }
  const random::Key root_key = random::derive_key(options.seed, random::RandomDomain::kSample);
  std::vector<random::Key> keys(batch_size);
  Buffer<random::Key> device_keys(*backend, batch_size);

  for (std::int64_t first_row = 0; first_row < row_count; first_row += batch_size) {
    if (options.poll) options.poll();
    for (int row = 0; row < batch_size; ++row)
      keys[row] = random::derive_key(root_key, first_row + row);
    device_keys.upload(*backend, keys);
    backend->run_repeated(1, [&] {
      for (int level = depth; level >= 1; --level) {
        const LayerDescription& layer = description.generative[level];
        backend->run(SampleLayer{.affine = {units[level + 1], description.get_center(level + 1),
                                            layer.weights.value, layer.bias.value},
                                 .keys = device_keys.data(),
                                 .level = static_cast<std::uint32_t>(level),
                                 .unit_ids = description.levels[level].unit_ids,
                                 .units = units[level]});
      }
    });
    const std::size_t valid_count = std::min<std::int64_t>(batch_size, row_count - first_row);
    visit(*backend, {first_row, units[1], std::span(keys).first(valid_count), device_keys.data()});
  }
}

}  // namespace

BitTable sample_first_level(const Network& network, std::int64_t row_count,
                            const ScoreOptions& options) {
  BitTable units(row_count, network.get_width(1), "a sample");
  for_each_latent_batch(network, row_count, options,
                        [&](Backend& backend, const LatentBatch& batch) {
                          batch.first_level.download(backend, units, batch.first_row);
                        });
  return units;
}

std::vector<SampledValues> sample_observations(const Network& network, const Layer& host_layer,
                                               std::int64_t row_count, std::int64_t token_count,
                                               const ScoreOptions& options) {
  const std::vector<ColumnBlock>& blocks = network.observed.get_blocks();
  const NetworkDescription description = network.describe_network();
  const LayerDescription& layer = description.generative[0];
  std::vector<SampledValues> values;
  for (const ColumnBlock& block : blocks) values.push_back(block.model->allocate_sample(row_count));
  const auto sample_blocks = [&](Backend& backend, const LatentBatch& batch) {
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const auto& [first_column, column_count, model] = blocks[index];
      const Affine logits{batch.first_level, description.get_center(1),
                          layer.weights.value.slice_columns(first_column, column_count),
                          layer.bias.value.slice_columns(first_column, column_count)};
      model->sample_values(backend,
                           {.logits = logits,
                            .units = batch.first_level,
                            .host_layer = host_layer,
                            .first_column = first_column,
                            .keys = batch.keys,
                            .device_keys = batch.device_keys,
                            .first_row = batch.first_row,
                            .token_count = token_count,
                            .poll = options.poll},
                           values[index]);
    }
  };
  for_each_latent_batch(network, row_count, options, sample_blocks);
  return values;
}

}  // namespace fabia::belief
