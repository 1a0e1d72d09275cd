#include <cmath>

#include "core/random.hpp"
#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia {
namespace {

void append_entry(SparseTable& table, std::int64_t column, int count) {
  if (count == 0) return;
  table.indices.push_back(static_cast<int>(column));
  table.values.push_back(count);
}

}  // namespace

TokenSplit split_tokens(const Data& counts, double share, std::uint64_t seed) {
  require_between("share", share, 0, 1);
  TokenSplit split{{counts.columns()}, {counts.columns()}};
  const random::Key root = random::derive_key(seed, random::RandomDomain::kSplit);
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < counts.rows(); ++row) {
    const random::Key key = random::derive_key(root, row);
    // Selection sampling: select each token with probability needed_count / remaining_count.
    std::uint64_t remaining_count = read_count_row(counts, row, entries);
    std::uint64_t needed_count = std::llround(share * remaining_count);
    for (const auto [column, value] : entries) {
      int selected_count = 0;
      for (int token = 0; token < value; ++token, --remaining_count) {
        if (random::mix(key + remaining_count) % remaining_count < needed_count)
          ++selected_count, --needed_count;
      }
      append_entry(split.held_out, column, selected_count);
      append_entry(split.observed, column, static_cast<int>(value) - selected_count);
    }
    for (SparseTable* part : {&split.observed, &split.held_out}) {
      part->offsets.push_back(std::ssize(part->indices));
    }
  }
  return split;
}

}  // namespace fabia
