#include "backend/count_batches.hpp"

#include <climits>
#include <cstring>
#include <utility>

#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia {

void HostCountBatch::read_rows(const Data& data, int row_count,
                               const std::function<std::int64_t(int)>& get_row_index) {
  lengths.resize(row_count);
  by_row.row_offsets = {0};
  by_row.entries.clear();
  std::vector<Entry> entries;
  for (int row = 0; row < row_count; ++row) {
    lengths[row] = read_count_row(data, get_row_index(row), entries);
    if (!hashes.empty()) hashes[row] = compute_hash(entries);
    require(by_row.entries.size() + entries.size() <= INT_MAX, "a batch has more than ", INT_MAX,
            " entries; lower batch_size");
    for (const auto [column, count] : entries) {
      by_row.entries.push_back({static_cast<int>(column), static_cast<float>(count)});
    }
    by_row.finish_row();
  }
}

void HostCountBatch::build_word_index(int column_count) {
  std::vector<int> positions(column_count);  // each word's entry count, then its next entry's index
  for (const SparseEntry& entry : by_row.entries) ++positions[entry.index];
  words.clear();
  by_word.row_offsets = {0};
  for (int word = 0; word < column_count; ++word) {
    if (positions[word] == 0) continue;
    words.push_back(word);
    const int offset = by_word.row_offsets.back();
    by_word.row_offsets.push_back(offset + std::exchange(positions[word], offset));
  }
  by_word.entries.resize(by_row.entries.size());
  for (int row = 0; row < by_row.row_count(); ++row) {
    const float scale = compute_input_scale(lengths[row]);
    for (const auto [word, count] : by_row[row])
      by_word.entries[positions[word]++] = {row, scale * count};
  }
}

void HostCountBatch::compute_unigram_log_prob(const std::vector<float>& log_word_frequencies) {
  unigram_log_prob.assign(lengths.size(), 0);
  for (int row = 0; row < by_row.row_count(); ++row) {
    for (const auto [word, count] : by_row[row])
      unigram_log_prob[row] += count * log_word_frequencies[word];
  }
}

CountBatchRing::CountBatchRing(Backend& backend, int slot_count, int row_count, int column_count,
                               IndexUsage index_usage)
    : row_count_(row_count),
      column_count_(column_count),
      index_usage_(index_usage),
      host_batches_(slot_count),
      batches_(backend, slot_count) {}

void CountBatchRing::load(Backend& backend, const Data& data, int first_slot, int slot_count,
                          const std::function<std::int64_t(std::int64_t)>& get_row_index) {
  backend.run_host_tasks(slot_count, Backend::kUnboundedCycles, [&](int i) {
    HostCountBatch& host = host_batches_[first_slot + i];
    if (index_usage_ == IndexUsage::kForward) host.hashes.resize(row_count_);
    host.read_rows(data, row_count_,
                   [&](int row) { return get_row_index(std::int64_t{i} * row_count_ + row); });
    if (index_usage_ == IndexUsage::kForwardAndGradient) host.build_word_index(column_count_);
    if (!log_word_frequencies.empty()) host.compute_unigram_log_prob(log_word_frequencies);
  });

  // Contiguous arrays upload in one copy. With a null `target` this only computes their size.
  std::vector<CountBatch> batches(host_batches_.size());
  const auto pack_arrays = [&](char* target) {
    std::size_t byte_count = 0;
    const auto append_array = [&]<class T>(const std::vector<T>& array) -> const T* {
      const std::size_t start = std::exchange(byte_count, byte_count + array.size() * sizeof(T));
      if (!target || array.empty()) return nullptr;
      std::memcpy(target + start, array.data(), byte_count - start);
      return reinterpret_cast<const T*>(arrays_.data() + start);
    };
    for (int slot = first_slot; slot < first_slot + slot_count; ++slot) {
      const HostCountBatch& host = host_batches_[slot];
      batches[slot] = {append_array(host.lengths),         append_array(host.by_row.row_offsets),
                       append_array(host.by_row.entries),  static_cast<int>(host.words.size()),
                       append_array(host.words),           append_array(host.by_word.row_offsets),
                       append_array(host.by_word.entries), append_array(host.unigram_log_prob)};
    }
    return byte_count;
  };
  if (const std::size_t bytes = pack_arrays(nullptr); bytes > arrays_.size()) {
    arrays_ = Buffer<char>(backend, bytes + bytes / 4);
  }
  arrays_.fill(backend, pack_arrays);
  batches_.upload(backend, batches);
}

}  // namespace fabia
