#include "relational/blockmodel/fit_blocks.hpp"

#include <optional>

#include "relational/blockmodel/block_search.hpp"
#include "relational/embedding/fit_embeddings.hpp"
#include "relational/embedding/network_scoring.hpp"

namespace fabia::relational {
namespace {

/// Each epoch is one batch, with the current cells of a likelihood's table.
class TableCellSampler final : public PairSampler {
 public:
  TableCellSampler(Backend& backend, const NetworkBlockLikelihood& likelihood, Pair row_counts)
      : backend_(backend),
        likelihood_(likelihood),
        row_counts_(row_counts),
        cells_(likelihood.get_table_cells()) {}

  std::span<const DevicePairBatch> sample_epoch() override {
    cells_ = likelihood_.get_table_cells();
    cells_.index_pairs(row_counts_);
    return {&batch_.emplace(backend_, cells_), 1};
  }
  const PairBatch& get_last_batch() const override { return cells_; }
  int get_batches_per_epoch() const override { return 1; }
  int get_max_batch_size() const override { return cells_.size(); }

 private:
  Backend& backend_;
  const NetworkBlockLikelihood& likelihood_;
  Pair row_counts_;
  PairBatch cells_;
  std::optional<DevicePairBatch> batch_;
};

}  // namespace

void fit_blocks(const FitContext& context, Mixture& mixture, const SpectralSplitter& splitter,
                NetworkBlockLikelihood& likelihood, std::vector<int> hidden_widths) {
  constexpr std::uint64_t kSearchStream = 0, kNetworkStream = 1;
  constexpr int kSweepsPerEvaluation = 3, kSampleCount = 16;
  search_blocks(context, mixture, splitter, context.derive_key(kSearchStream));
  if (mixture.get_block_count() == 1) return;

  Backend& backend = context.get_backend();
  PairNetworkConfig network_config = likelihood.create_network_config();
  network_config.hidden_widths = std::move(hidden_widths);
  const std::vector<SparseMatrix>& tables = network_config.side_features;
  TableCellSampler sampler(backend, likelihood,
                           {tables.front().row_count(), tables.back().row_count()});
  const auto update_mixture = [&](const EmbeddingOptimizer& optimizer) {
    const PairBatch& cells = sampler.get_last_batch();
    std::vector<Pair> pairs;
    for (int i = 0; i < cells.size(); ++i) pairs.push_back(cells.get_pair(i));
    likelihood.set_prior_means(
        cells, score_pairs(backend, optimizer.download_network(), pairs, kSampleCount).means);
    run_sweeps(context, mixture, kSweepsPerEvaluation);
  };
  fit_embeddings(backend, network_config,
                 {.learning_rate = 0.05,
                  .step_count = 180,
                  .epochs_per_sample = 30,
                  .first_evaluation_step = 120,
                  .learns_priors = false,
                  .evaluate = update_mixture},
                 sampler, context.derive_key(kNetworkStream));
}

}  // namespace fabia::relational
