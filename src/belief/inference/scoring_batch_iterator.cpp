#include "belief/inference/scoring_batch_iterator.hpp"

#include <algorithm>

#include "belief/execution/composed_scoring_executor.hpp"

namespace fabia::belief {
namespace {

/// A fused executor stores only a key and a log weight per draw, so its batches can be larger.
constexpr std::int64_t kFusedDrawFactor = 16;
constexpr std::int64_t kMaxFusedDrawCount = 1 << 22;

/// The size of the fewest equal parts of `total` that are at most `max_size`.
int compute_part_size(std::int64_t total, std::int64_t max_size) {
  return ceil_div(total, ceil_div(total, max_size));
}

}  // namespace

ScoringLayout::ScoringLayout(const Backend& backend, const Network& network, const Data& data,
                             const ScoringRequest& request, bool is_fused) {
  const int draw_count = ForwardPass::get_preferred_draw_count(backend, network);
  const auto clamp_rows = [&](std::int64_t max_row_count) -> int {
    return std::max<std::int64_t>(1, std::min(data.rows(), max_row_count));
  };
  samples_per_batch = request.keeps_samples_together
                          ? request.sample_count
                          : compute_part_size(request.sample_count,
                                              std::min(request.kMaxSamplesPerBatch, draw_count));
  const bool refines = request.refinement_round_count > 0;
  const int refiner_row_count = clamp_rows(draw_count / ProposalRefiner::kSamplesPerRound);
  rows_per_batch = clamp_rows(draw_count / samples_per_batch);
  if (is_fused) {
    // The per-row buffers, and those of the refiner, stay within the composed limits.
    const std::int64_t fused_draw_count =
        std::min(kFusedDrawFactor * draw_count, kMaxFusedDrawCount);
    rows_per_batch = clamp_rows(std::min<std::int64_t>(fused_draw_count / samples_per_batch,
                                                       refines ? refiner_row_count : draw_count));
  }
  rows_per_chunk = rows_per_batch * (refines ? ceil_div(refiner_row_count, rows_per_batch) : 1);
}

ScoringBatchIterator::ScoringBatchIterator(Backend& backend, const Network& network,
                                           const Data& data, const ScoringRequest& request,
                                           const ScoringLayout& layout, std::uint64_t seed,
                                           std::unique_ptr<ScoringExecutor> fused_executor)
    : backend_(backend),
      network_(network.describe_network()),
      data_row_count_(data.rows()),
      sample_count_(request.sample_count),
      layout_(layout),
      loader_(backend, network, data, layout.rows_per_batch, layout.samples_per_batch, seed,
              request.loader_options),
      log_weights_(backend, 1, loader_.get_batch().get_draw_count()),
      executor_(std::move(fused_executor)) {
  if (!executor_) {
    pass_.emplace(backend, network_, loader_.get_batch(), IndexUsage::kForward);
    if (request.enumerates_states) set_enumerated_states();
    executor_ = std::make_unique<ComposedScoringExecutor>(backend, network_, *pass_,
                                                          !request.enumerates_states);
  } else if (network.get_depth() > 0) {
    first_logits_ = Matrix(backend, layout.rows_per_batch, network.get_width(1));
  }
  if (request.refinement_round_count > 0) {
    refiner_.emplace(backend, network, data, layout.rows_per_chunk, request.refinement_round_count,
                     seed);
  }
}

void ScoringBatchIterator::set_enumerated_states() {
  int bit_offset = 0;
  for (int level = 1; level <= network_.get_depth(); ++level) {
    BitMatrix& units = pass_->units[level];
    BitTable states(units.row_count, units.column_count);
    for (int draw = 0; draw < units.row_count; ++draw)
      states.words(draw)[0] = draw >> bit_offset & ((1 << units.column_count) - 1);
    units.upload(backend_, states);
    bit_offset += units.column_count;
  }
}

void ScoringBatchIterator::visit_chunk(std::int64_t chunk_index,
                                       const std::function<bool(const BatchRange&)>& visit) {
  const std::int64_t first_row = chunk_index * layout_.rows_per_chunk;
  const std::int64_t end_row = std::min(first_row + layout_.rows_per_chunk, data_row_count_);
  if (refiner_) refiner_->refine_rows(first_row);
  for (std::int64_t row = first_row; row < end_row; row += layout_.rows_per_batch) {
    loader_.load_batch(row);
    if (refiner_)
      logit_shifts_ = refiner_->get_logit_shifts(row - first_row, layout_.rows_per_batch);
    const int row_count = std::min<std::int64_t>(layout_.rows_per_batch, end_row - row);
    for (std::int64_t sample = 0; sample < sample_count_; sample += layout_.samples_per_batch) {
      backend_.run_repeated(1, [&] {
        loader_.gather_batch(sample);
        if (!first_logits_ || sample > 0) return;
        const Affine affine = loader_.get_batch().encode_inputs(backend_, network_.recognition[0],
                                                                network_.get_center(0));
        backend_.run(ScoreLayer{.affine = affine, .activations = {.logits = first_logits_}});
      });
      const int sample_count =
          std::min<std::int64_t>(layout_.samples_per_batch, sample_count_ - sample);
      if (!visit({row, row_count, sample_count})) return;
    }
  }
}

MatrixView ScoringBatchIterator::compute_log_weights() {
  const ObservedBatch& batch = loader_.get_batch();
  executor_->compute_log_weights({.data = batch.get_first_block().get_bits(),
                                  .missing_mask = batch.get_first_block().get_missing_mask(),
                                  .keys = batch.get_keys(),
                                  .first_logits = first_logits_,
                                  .shifts = logit_shifts_,
                                  .log_weights = log_weights_});
  return log_weights_;
}

}  // namespace fabia::belief
