#include "belief/inference/proposal_refiner.hpp"

#include <algorithm>
#include <cmath>

namespace fabia::belief {
namespace {

constexpr int kMaxRoundCount = 64;
constexpr float kInitialRate = 0.4f;  // it decays linearly, which averages out the sampling noise
/// Above any sample index of scoring: the estimate is unbiased only if the two are independent.
constexpr std::int64_t kFirstSample = std::int64_t{1} << 40;

}  // namespace

int ProposalRefiner::compute_round_count(std::int64_t sample_count) {
  return std::min(kMaxRoundCount, static_cast<int>(std::sqrt(sample_count) / 2));
}

ProposalRefiner::ProposalRefiner(Backend& backend, const Network& network, const Data& data,
                                 int row_count, int round_count, std::uint64_t seed)
    : backend_(backend),
      network_(network.describe_network()),
      row_count_(row_count),
      round_count_(round_count),
      loader_(backend, network, data, row_count, 1, seed, {.copy_count = kSamplesPerRound}),
      pass_(backend, network_, loader_.get_batch(), IndexUsage::kForward),
      log_weights_(backend, 1, pass_.get_draw_count()),
      importance_weights_(backend, 1, pass_.get_draw_count()) {
  for (int level = 1; level <= network.get_depth(); ++level) {
    pass_.recognition[level].on = pass_.allocate_matrix(backend, level);
    pass_.recognition[level].off = pass_.allocate_matrix(backend, level);
    pass_.generative[level].logits = pass_.allocate_matrix(backend, level);
    flip_scorers_.emplace_back(backend, pass_, level, level - 1);
    logit_shifts_.emplace_back(backend, row_count, network.get_width(level));
  }
}

void ProposalRefiner::refine_rows(std::int64_t first_row) {
  loader_.load_batch(first_row);
  for (Matrix& level_shifts : logit_shifts_) level_shifts.clear(backend_);
  const std::vector<MatrixView> shifts = get_logit_shifts(0, row_count_);
  backend_.run_repeated(1, [&] {
    for (int round = 0; round < round_count_; ++round) {
      loader_.gather_batch(kFirstSample + round * kSamplesPerRound);
      pass_.sample_latents(backend_, network_, network_.get_depth(), shifts);
      pass_.compute_log_joint(backend_, network_);
      backend_.run(ReducePartialSums{pass_.get_log_weight_terms(0), log_weights_});
      backend_.run(NormalizeImportanceWeights{log_weights_, kSamplesPerRound, importance_weights_});
      for (int level = 1; level <= network_.get_depth(); ++level) {
        backend_.run(RefineLogitShifts{
            .weights = importance_weights_,
            .on = pass_.recognition[level].on,
            .off = pass_.recognition[level].off,
            .flip_scores = flip_scorers_[level - 1].compute_scores(backend_, network_, pass_),
            .generative_logits = pass_.generative[level].logits,
            .rate = kInitialRate * (round_count_ - round) / round_count_,
            .logit_shifts = shifts[level - 1]});
      }
    }
  });
}

std::vector<MatrixView> ProposalRefiner::get_logit_shifts(int offset, int row_count) const {
  std::vector<MatrixView> views;
  for (const Matrix& level_shifts : logit_shifts_)
    views.push_back(level_shifts.slice_rows(offset, row_count));
  return views;
}

}  // namespace fabia::belief
