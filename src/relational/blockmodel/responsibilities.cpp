#include "relational/blockmodel/responsibilities.hpp"

#include <algorithm>

#include "relational/common/arrays.hpp"

namespace fabia::relational {

std::vector<int> compute_labels(const Array& responsibilities) {
  std::vector<int> labels;
  for (auto row = responsibilities.values.begin(); row != responsibilities.values.end();
       row += responsibilities.columns) {
    labels.push_back(static_cast<int>(std::max_element(row, row + responsibilities.columns) - row));
  }
  return labels;
}

std::vector<int> count_block_members(const Array& responsibilities) {
  std::vector<int> member_counts(responsibilities.columns);
  for (const int label : compute_labels(responsibilities)) ++member_counts[label];
  return member_counts;
}

Array select_occupied_blocks(const Array& responsibilities) {
  const std::vector<int> member_counts = count_block_members(responsibilities);
  std::vector<int> blocks;
  for (int k = 0; k < responsibilities.columns; ++k) {
    if (member_counts[k] > 0) blocks.push_back(k);
  }
  std::ranges::stable_sort(blocks, std::greater(), [&](int k) { return member_counts[k]; });
  Array result = gather_columns(responsibilities, blocks);
  for (int row = 0; row < result.rows; ++row) {
    float sum = 0;
    for (int k = 0; k < result.columns; ++k) sum += result(row, k);
    for (int k = 0; k < result.columns; ++k) result(row, k) /= sum;
  }
  return result;
}

HostMatrix get_responsibilities_with_unseen(const Mixture& mixture) {
  const Array responsibilities = mixture.download_responsibilities();
  const int row_count = mixture.get_row_count();
  return HostMatrix::generate(row_count + 1, mixture.get_block_count(), [&](int row, int k) {
    return row < row_count ? responsibilities(row, k) : mixture.get_block_sizes()[k] / row_count;
  });
}

}  // namespace fabia::relational
