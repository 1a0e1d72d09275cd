// Loads batches of documents into backend memory.
#pragma once

#include <functional>
#include <vector>

#include "backend/storage.hpp"
#include "core/csr_matrix.hpp"
#include "fabia/data.hpp"

namespace fabia {

/// A `CountBatch` on the host.
struct HostCountBatch {
  /// Row i of the batch is row `get_row_index(i)` of `data`.
  void read_rows(const Data& data, int row_count,
                 const std::function<std::int64_t(int)>& get_row_index);
  void build_word_index(int column_count);
  void compute_unigram_log_prob(const std::vector<float>& log_word_frequencies);

  std::vector<float> lengths;
  std::vector<std::uint64_t> hashes;  // of each row, for its random key; skipped if empty
  CsrMatrix<SparseEntry, int> by_row;
  std::vector<int> words;               // those that occur in the batch, in ascending order
  CsrMatrix<SparseEntry, int> by_word;  // a row for each of `words`
  std::vector<float> unigram_log_prob;
};

/// A ring buffer of batches. The view stays valid across loads, so a captured graph can use it.
class CountBatchRing {
 public:
  CountBatchRing(Backend& backend, int slot_count, int row_count, int column_count,
                 IndexUsage index_usage);

  CountsView get_view(const OptimizerState* optimizer_state = nullptr) const {
    return {batches_.data(), optimizer_state, static_cast<int>(host_batches_.size()), row_count_,
            column_count_};
  }
  const HostCountBatch& get_host_batch(int slot) const { return host_batches_[slot]; }

  /// Fills `slot_count` slots from `first_slot` on, and clears the others. `get_row_index` maps a
  /// row's position within those slots to a row of `data`.
  void load(Backend& backend, const Data& data, int first_slot, int slot_count,
            const std::function<std::int64_t(std::int64_t)>& get_row_index);

  /// Over the corpus. Unless it is empty, `load` computes each row's `unigram_log_prob`.
  std::vector<float> log_word_frequencies;

 private:
  int row_count_;
  int column_count_;
  IndexUsage index_usage_;
  std::vector<HostCountBatch> host_batches_;
  Buffer<CountBatch> batches_;
  Buffer<char> arrays_;
};

}  // namespace fabia
