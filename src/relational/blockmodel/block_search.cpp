#include "relational/blockmodel/block_search.hpp"

#include <algorithm>
#include <numeric>

namespace fabia::relational {
namespace {

constexpr int kMaxBlockCount = 256;
/// One split may not increase the bound where several would, so the search starts with many blocks.
constexpr int kInitialBlockCount = 64;
constexpr int kMaxRounds = 8;
constexpr int kMaxFailedRounds = 2;
constexpr int kMaxFailedMerges = 2;
constexpr int kSweepsAfterSplit = 8;
constexpr int kSweepsAfterMerge = 4;
constexpr double kMinRoundGainPerRow = 2e-3;  // in nats; a round that gains less has failed
constexpr double kMinSplitGain = 0.5;         // in nats, to accept a larger block count

class BlockSearch {
 public:
  BlockSearch(const FitContext& context, Mixture& mixture, const SpectralSplitter& splitter,
              random::Key key)
      : context_(context),
        mixture_(mixture),
        splitter_(splitter),
        key_(key),
        best_responsibilities_(mixture.download_responsibilities()),
        best_bound_(mixture.compute_bound()) {}

  void run() {
    const int row_count = mixture_.get_row_count();
    for (int count = 2; count <= std::min(kInitialBlockCount, row_count / 4); count *= 2)
      split_all_blocks();
    merge_until_stalled();
    const double min_gain = std::max(kMinSplitGain, kMinRoundGainPerRow * row_count);
    for (int round = 0, failure_count = 0; round < kMaxRounds; ++round) {
      if (failure_count == kMaxFailedRounds || best_responsibilities_.columns >= kMaxBlockCount)
        break;
      const double previous_bound = best_bound_;
      restore_best_state();
      split_all_blocks();
      merge_until_stalled();
      failure_count = best_bound_ > previous_bound + min_gain ? 0 : failure_count + 1;
    }
    restore_best_state();
  }

 private:
  void restore_best_state() {
    mixture_.set_responsibilities(Matrix(context_.get_backend(), best_responsibilities_));
  }

  std::vector<int> make_identity_targets() const {
    std::vector<int> merge_targets(mixture_.get_block_count());
    std::iota(merge_targets.begin(), merge_targets.end(), 0);
    return merge_targets;
  }

  void split_all_blocks() {
    Backend& backend = context_.get_backend();
    mixture_.set_responsibilities(Matrix(
        backend, splitter_.split_blocks(backend, mixture_.download_responsibilities(), ++key_)));
    mixture_.merge_blocks(make_identity_targets());
    run_sweeps(context_, mixture_, kSweepsAfterSplit);
    mixture_.merge_blocks(make_identity_targets());
  }

  /// Merges the best pair of blocks, and further disjoint pairs with a positive gain, until the
  /// block count has fallen by a quarter.
  void merge_best_pairs() {
    const int block_count = mixture_.get_block_count();
    const HostMatrix gains = mixture_.estimate_merge_gains();
    std::vector<Pair> candidates;
    for (int l = 0; l < block_count; ++l) {
      for (int k = 0; k < l; ++k) candidates.push_back({k, l});
    }
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](Pair pair) { return gains(pair.left, pair.right); });
    std::vector<int> merge_targets = make_identity_targets();
    std::vector<bool> is_merged(block_count);
    for (int merge_count = 0; const auto [k, l] : candidates) {
      if (merge_count > 0 && (gains(k, l) <= 0 || merge_count >= block_count / 4)) break;
      if (is_merged[k] || is_merged[l]) continue;
      is_merged[k] = is_merged[l] = true;
      merge_targets[l] = k;
      ++merge_count;
    }
    mixture_.merge_blocks(merge_targets);
    run_sweeps(context_, mixture_, kSweepsAfterMerge);
  }

  void merge_until_stalled() {
    double max_bound = -INFINITY;
    for (int failure_count = 0;; merge_best_pairs()) {
      const int block_count = mixture_.get_block_count();
      const double bound = mixture_.compute_bound();
      const double margin = block_count > best_responsibilities_.columns ? kMinSplitGain : 0;
      if (bound > best_bound_ + margin && block_count <= kMaxBlockCount) {
        best_responsibilities_ = mixture_.download_responsibilities();
        best_bound_ = bound;
      }
      failure_count = bound > max_bound || block_count > kMaxBlockCount ? 0 : failure_count + 1;
      max_bound = std::max(max_bound, bound);
      if (failure_count == kMaxFailedMerges || block_count == 1) return;
    }
  }

  const FitContext& context_;
  Mixture& mixture_;
  const SpectralSplitter& splitter_;
  random::Key key_;
  Array best_responsibilities_;
  double best_bound_;
};

}  // namespace

void run_sweeps(const FitContext& context, Mixture& mixture, int max_sweep_count) {
  mixture.iterate_until_converged(max_sweep_count);
  context.report_progress(mixture.get_sweep_count(),
                          mixture.compute_bound() / mixture.get_row_count(),
                          mixture.get_block_count());
}

void search_blocks(const FitContext& context, Mixture& mixture, const SpectralSplitter& splitter,
                   random::Key key) {
  BlockSearch(context, mixture, splitter, key).run();
}

}  // namespace fabia::relational
