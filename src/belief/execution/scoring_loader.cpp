#include "belief/execution/scoring_loader.hpp"

#include <algorithm>

namespace fabia::belief {

ScoringLoader::ScoringLoader(Backend& backend, const Network& network, const Data& data,
                             int row_count, int sample_count, std::uint64_t seed, Options options)
    : backend_(backend),
      block_data_(network.observed.split_data(data)),
      sample_count_(sample_count),
      seed_(seed),
      options_(options),
      encoders_(backend, network.observed,
                {.batch_size = row_count, .copy_count = options.copy_count}),
      batch_(backend, network, encoders_, sample_count) {}

void ScoringLoader::load_batch(std::int64_t first_row) {
  first_row_ = first_row;
  const std::int64_t last_row = block_data_[0].rows() - 1;
  RowSelection selection{.get_row_index = [&](std::int64_t position) {
    return std::min(first_row + position, last_row);
  }};
  if (!options_.retains_probabilities) {
    selection.get_sampling_key = [&](std::int64_t) {
      return random::derive_key(seed_, random::RandomDomain::kInputProbabilities);
    };
  }
  for (std::size_t index = 0; index < block_data_.size(); ++index)
    encoders_.encoders[index]->encode_batch(backend_, block_data_[index], selection);
  batch_.allocate_inputs(backend_);
}

void ScoringLoader::gather_batch(std::int64_t first_sample) const {
  const RandomKeyPolicy policy = options_.key_policy;
  batch_.gather_inputs(backend_, [&](std::size_t, const TableView& table) {
    return GatherRows{
        .table = table,
        .first_sample = first_sample,
        .sample_count = policy == RandomKeyPolicy::kNone ? 0 : sample_count_,
        .copy_count = options_.copy_count,
        .seed = seed_,
        .first_row_index = policy == RandomKeyPolicy::kContentAndRowIndex ? first_row_ : -1,
        .batch = {},
        .keys = nullptr};
  });
}

}  // namespace fabia::belief
