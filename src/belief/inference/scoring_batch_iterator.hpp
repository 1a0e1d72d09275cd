// Covers every (row, sample) pair of a table with batches of one shape, so that memory use does not
// depend on the row count or the sample count.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "belief/inference/proposal_refiner.hpp"

namespace fabia::belief {

struct ScoringRequest {
  static constexpr int kMaxSamplesPerBatch = 4096;

  std::int64_t sample_count;
  /// Whether all samples of a row must be in one batch.
  bool keeps_samples_together = false;
  /// Whether sample s is the state of the hidden units whose bits are s, instead of a sample of q.
  bool enumerates_states = false;
  int refinement_round_count = 0;
  /// Whether the caller reads activations from the forward pass, which rules out a fused executor.
  bool needs_forward_pass = false;
  ScoringLoader::Options loader_options = {};
};

/// The batch shape. It does not depend on the thread count.
struct ScoringLayout {
  ScoringLayout(const Backend& backend, const Network& network, const Data& data,
                const ScoringRequest& request, bool is_fused);

  int samples_per_batch;
  int rows_per_batch;
  /// A multiple of `rows_per_batch`. A chunk's rows are refined together; chunks are independent.
  int rows_per_chunk;
};

/// The valid pairs of one batch. Pair (r, s) is draw r * `samples_per_batch` + s.
struct BatchRange {
  std::int64_t first_row;
  int row_count;
  int sample_count;
};

/// The buffers with which one thread scores chunks.
class ScoringBatchIterator {
 public:
  /// `fused_executor` may be null. `backend`, `network` and `data` must outlive the iterator.
  ScoringBatchIterator(Backend& backend, const Network& network, const Data& data,
                       const ScoringRequest& request, const ScoringLayout& layout,
                       std::uint64_t seed, std::unique_ptr<ScoringExecutor> fused_executor);
  ScoringBatchIterator(const ScoringBatchIterator&) = delete;

  /// Gathers each batch of a chunk and calls `visit`, until that returns false.
  void visit_chunk(std::int64_t chunk_index, const std::function<bool(const BatchRange&)>& visit);
  /// Computes log p - log q of each draw of the current batch. Not for use inside `run_repeated`.
  MatrixView compute_log_weights();

  Backend& get_backend() const { return backend_; }
  const ScoringLayout& get_layout() const { return layout_; }
  const NetworkDescription& get_network() const { return network_; }
  /// Requires `ScoringRequest::needs_forward_pass`.
  ForwardPass& get_pass() { return *pass_; }

 private:
  void set_enumerated_states();

  Backend& backend_;
  NetworkDescription network_;
  std::int64_t data_row_count_;
  std::int64_t sample_count_;
  ScoringLayout layout_;
  ScoringLoader loader_;
  Matrix log_weights_;
  Matrix first_logits_;              // only for a fused executor
  std::optional<ForwardPass> pass_;  // only for the composed executor
  std::unique_ptr<ScoringExecutor> executor_;
  std::optional<ProposalRefiner> refiner_;
  std::vector<MatrixView> logit_shifts_;
};

}  // namespace fabia::belief
