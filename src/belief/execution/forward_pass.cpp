#include "belief/execution/forward_pass.hpp"

#include <algorithm>

namespace fabia::belief {

ForwardPass::ForwardPass(Backend& backend, const NetworkDescription& network,
                         ObservedBatch& observed_batch, IndexUsage index_usage)
    : observed(observed_batch),
      units(1),
      recognition(network.levels.size()),
      generative(network.levels.size()) {
  observed.allocate_output(backend, BlockOutput::kLogLikelihood);
  for (int level = 1; level <= network.get_depth(); ++level)
    units.emplace_back(backend, get_draw_count(), network.get_width(level), index_usage);
  units.emplace_back(backend, get_draw_count(), 0, IndexUsage::kNone);

  int row_count = 0;
  for (int level = 0; level <= network.get_depth(); ++level) {
    log_prob_offsets_.push_back(row_count);
    row_count += get_partial_sum_count(level) + get_partial_sum_count(level + 1);
  }
  partial_sums_ = Matrix(backend, row_count, get_draw_count());
}

int ForwardPass::get_preferred_draw_count(const Backend& backend, const Network& network) {
  constexpr std::int64_t kGranularity = 256;
  constexpr std::int64_t kOverheadPerDraw = 256;  // in elements
  const std::int64_t elements_per_draw =
      kOverheadPerDraw + network.get_width(0) + network.get_hidden_unit_count();
  const std::int64_t draw_count = backend.get_preferred_batch_elements() / elements_per_draw;
  return static_cast<int>(std::max(kGranularity, draw_count / kGranularity * kGranularity));
}

Matrix ForwardPass::allocate_matrix(Backend& backend, int level) const {
  return Matrix(backend, get_draw_count(), units[level].column_count);
}

void ForwardPass::sample_latents(Backend& backend, const NetworkDescription& network, int top_level,
                                 std::span<const MatrixView> logit_shifts) const {
  for (int level = 1; level <= top_level; ++level) {
    const int row_count = get_partial_sum_count(level);
    backend.run(SampleLayer{
        .affine = apply_layer(backend, network, network.recognition[level - 1], level - 1),
        .keys = observed.get_keys(),
        .level = static_cast<std::uint32_t>(level),
        .unit_ids = network.levels[level].unit_ids,
        .units = units[level],
        .activations = recognition[level],
        .negative_log_prob =
            partial_sums_.slice_rows(log_prob_offsets_[level] - row_count, row_count),
        .logit_shifts = logit_shifts.empty() ? MatrixView() : logit_shifts[level - 1],
    });
  }
}

void ForwardPass::compute_log_joint(Backend& backend, const NetworkDescription& network) const {
  for (int level = 0; level <= network.get_depth(); ++level) {
    const Affine logits = apply_layer(backend, network, network.generative[level], level + 1);
    const MatrixView log_prob =
        partial_sums_.slice_rows(log_prob_offsets_[level], get_partial_sum_count(level));
    if (level == 0) {
      observed.add_log_likelihood(backend, logits, log_prob);
    } else {
      backend.run(ScoreLayer{logits, units[level], generative[level], log_prob});
    }
  }
}

Affine ForwardPass::apply_layer(Backend& backend, const NetworkDescription& network,
                                const LayerDescription& layer, int input_level,
                                const MatrixView& scratch) const {
  const float* const center = network.get_center(input_level);
  if (input_level == 0) return observed.encode_inputs(backend, layer, center, scratch);
  return {units[input_level], center, layer.weights.value, layer.bias.value};
}

MatrixView ForwardPass::get_log_weight_terms(int level) const {
  const int offset = log_prob_offsets_[level];
  return partial_sums_.slice_rows(offset, partial_sums_.row_count - offset);
}

}  // namespace fabia::belief
