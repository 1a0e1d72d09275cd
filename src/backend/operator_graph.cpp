#include "backend/operator_graph.hpp"

#include <algorithm>

namespace fabia {
namespace {

/// Exact for row and column slices of one matrix; may give a false positive for unequal strides.
bool are_overlapping(const MemoryRegion& a, const MemoryRegion& b) {
  if (std::max(a.begin, b.begin) >= std::min(a.end, b.end)) return false;
  if (a.stride_bytes != b.stride_bytes || a.stride_bytes == 0) return true;
  const MemoryRegion& lower = a.begin < b.begin ? a : b;
  const MemoryRegion& upper = a.begin < b.begin ? b : a;
  const std::size_t offset = (upper.begin - lower.begin) % a.stride_bytes;
  return offset < lower.run_bytes || offset + upper.run_bytes > a.stride_bytes;
}

}  // namespace

int OperatorGraph::add_node(const MemoryAccess& access) {
  const int index = static_cast<int>(nodes_.size());
  auto& [dependencies, depth] = nodes_.emplace_back();
  for (const MemoryRegion& region : access.reads) collect_conflicts(region, false, dependencies);
  for (const MemoryRegion& region : access.writes) collect_conflicts(region, true, dependencies);
  std::ranges::sort(dependencies);
  dependencies.erase(std::ranges::unique(dependencies).begin(), dependencies.end());
  for (const int dependency : dependencies) depth = std::max(depth, nodes_[dependency].depth + 1);

  for (const MemoryRegion& region : access.reads)
    find_or_add_usage(region).readers.push_back(index);
  for (const MemoryRegion& region : access.writes) find_or_add_usage(region) = {region, index};
  return index;
}

void OperatorGraph::collect_conflicts(const MemoryRegion& region, bool is_write,
                                      std::vector<int>& nodes) const {
  for (const RegionUsage& usage : usages_) {
    if (!are_overlapping(region, usage.region)) continue;
    if (usage.last_writer >= 0) nodes.push_back(usage.last_writer);
    if (is_write) nodes.insert(nodes.end(), usage.readers.begin(), usage.readers.end());
  }
}

OperatorGraph::RegionUsage& OperatorGraph::find_or_add_usage(const MemoryRegion& region) {
  const auto usage = std::ranges::find(usages_, region, &RegionUsage::region);
  return usage != usages_.end() ? *usage : usages_.emplace_back(RegionUsage{region});
}

}  // namespace fabia
