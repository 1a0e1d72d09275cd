#include "relational/blockmodel/mixture.hpp"

#include <algorithm>
#include <numeric>

#include "relational/blockmodel/special_functions.hpp"

namespace fabia::relational {
namespace {

constexpr double kMinBlockSize = 0.05;
constexpr double kSweepTolerance = 3e-4;  // nats per row

/// Element k is the total size of blocks k and above. The last element is zero.
std::vector<double> compute_suffix_sums(const std::vector<double>& block_sizes) {
  std::vector<double> sums(block_sizes.size() + 1);
  std::partial_sum(block_sizes.rbegin(), block_sizes.rend(), sums.rbegin() + 1);
  return sums;
}

}  // namespace

Mixture::Mixture(Backend& backend, int row_count, std::vector<BlockLikelihood*> likelihoods)
    : backend_(backend),
      likelihoods_(std::move(likelihoods)),
      row_statistics_(backend, row_count, 2) {
  set_responsibilities(HostMatrix(row_count, 1, 1).upload(backend));
}

void Mixture::set_responsibilities(Matrix responsibilities) {
  responsibilities_ = std::move(responsibilities);
  if (logits_.column_count != get_block_count())
    logits_ = Matrix(backend_, get_row_count(), get_block_count());
  assign_rows(HostMatrix(1, get_block_count()), 0, 0);
  for (BlockLikelihood* const likelihood : likelihoods_) likelihood->update_prior();
}

void Mixture::merge_blocks(const std::vector<int>& merge_targets) {
  const int block_count = get_block_count();
  std::vector<double> merged_sizes(block_count);
  for (int k = 0; k < block_count; ++k) merged_sizes[merge_targets[k]] += block_sizes_[k];
  std::vector<int> order(block_count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int k) { return merged_sizes[k]; });
  std::erase_if(order, [&](int k) { return k != order[0] && merged_sizes[k] < kMinBlockSize; });
  const HostMatrix merge_matrix =
      HostMatrix::generate(block_count, std::ssize(order),
                           [&](int k, int index) { return merge_targets[k] == order[index]; });
  set_responsibilities(multiply(backend_, responsibilities_, merge_matrix));
}

void Mixture::assign_rows(const HostMatrix& shared_logits, int first_row, int end_row) {
  backend_.run_once(AssignBlocks{logits_, shared_logits.upload(backend_), first_row, end_row,
                                 responsibilities_, row_statistics_});
  const HostMatrix totals = multiply_transposed(backend_, row_statistics_, responsibilities_);
  const auto entropies = totals.values.begin() + get_block_count();
  block_sizes_.assign(totals.values.begin(), entropies);
  entropy_ = std::accumulate(entropies, totals.values.end(), 0.0);
  for (BlockLikelihood* const likelihood : likelihoods_)
    likelihood->update_statistics(responsibilities_, block_sizes_);
}

void Mixture::update_rows(int first_row, int end_row) {
  // The posterior of stick v_k is Beta(1 + size of block k, 1 + size of the later blocks), and the
  // prior logit of block k is E[log v_k] + the sum of E[log(1 - v_j)] over j < k.
  const std::vector<double> suffix_sums = compute_suffix_sums(block_sizes_);
  HostMatrix shared_logits(1, get_block_count());
  double log_remainder = 0;
  for (int k = 0; k < get_block_count(); ++k) {
    const double normalizer = digamma(2 + suffix_sums[k]);
    shared_logits(0, k) = log_remainder + digamma(1 + block_sizes_[k]) - normalizer;
    log_remainder += digamma(1 + suffix_sums[k + 1]) - normalizer;
  }
  for (const BlockLikelihood* const likelihood : likelihoods_)
    likelihood->add_logits(logits_, shared_logits);
  assign_rows(shared_logits, first_row, end_row);
}

void Mixture::iterate_until_converged(int max_sweep_count) {
  const int row_count = get_row_count();
  const double tolerance = kSweepTolerance * row_count;
  // Simultaneous updates of neighbors can oscillate. If the bound decreases, later sweeps update
  // the rows in twice as many sequential chunks, and each chunk counts as a sweep.
  int chunk_count = 1;
  double bound = compute_bound();
  for (int remaining = max_sweep_count; remaining > 0; remaining -= chunk_count) {
    for (std::int64_t chunk = 0; chunk < chunk_count; ++chunk)
      update_rows(chunk * row_count / chunk_count, (chunk + 1) * row_count / chunk_count);
    ++sweep_count_;
    const double gain = compute_bound() - bound;
    if (std::abs(gain) < tolerance) break;
    if (gain < 0) chunk_count *= 2;
    bound += gain;
  }
  for (BlockLikelihood* const likelihood : likelihoods_) likelihood->update_prior();
}

double Mixture::compute_bound() const {
  const std::vector<double> suffix_sums = compute_suffix_sums(block_sizes_);
  double bound = entropy_;
  for (int k = 0; k < get_block_count(); ++k) {
    bound += log_gamma(1 + block_sizes_[k]) + log_gamma(1 + suffix_sums[k + 1]) -
             log_gamma(2 + suffix_sums[k]);
  }
  for (const BlockLikelihood* const likelihood : likelihoods_) bound += likelihood->compute_bound();
  return bound;
}

HostMatrix Mixture::estimate_merge_gains() const {
  const std::vector<double> suffix_sums = compute_suffix_sums(block_sizes_);
  HostMatrix gains = HostMatrix::generate(get_block_count(), get_block_count(), [&](int k, int l) {
    if (k >= l) return 0.0;
    return log_gamma(1 + block_sizes_[k] + block_sizes_[l]) - log_gamma(1 + block_sizes_[k]) -
           log_gamma(1 + block_sizes_[l]) + std::log1p(suffix_sums[l]);
  });
  subtract_entropy_losses(gains);
  for (const BlockLikelihood* const likelihood : likelihoods_) likelihood->add_merge_gains(gains);
  return gains;
}

// Considers only each row's probable blocks, and subsamples the rows if there are many such pairs.
void Mixture::subtract_entropy_losses(HostMatrix& gains) const {
  constexpr double kMaxPairsPerBlock = 1000;
  constexpr float kMinProbability = 1e-3f;
  const int row_count = get_row_count(), block_count = get_block_count();
  const Array probabilities = download_responsibilities();
  const int stride = 1 + static_cast<int>(row_count * std::expm1(2 * entropy_ / row_count) /
                                          (kMaxPairsPerBlock * block_count));
  const auto compute_p_log_p = [](float p) { return p * math::log(p, 0); };
  std::vector<std::pair<int, float>> probable_blocks;  // each with its p log p
  for (int row = 0; row < row_count; row += stride) {
    probable_blocks.clear();
    for (int l = 0; l < block_count; ++l) {
      if (probabilities(row, l) < kMinProbability) continue;
      const float term_l = compute_p_log_p(probabilities(row, l));
      for (const auto& [k, term_k] : probable_blocks) {
        const float merged_term = compute_p_log_p(probabilities(row, k) + probabilities(row, l));
        gains(k, l) -= stride * (merged_term - term_l - term_k);
      }
      probable_blocks.emplace_back(l, term_l);
    }
  }
}

}  // namespace fabia::relational
