// Dependency analysis for a sequence of operators, shared by the CPU and CUDA backends.
#pragma once

#include <vector>

#include "backend/memory_access.hpp"

namespace fabia {

/// A directed acyclic graph with a node for each operator, in program order. A node depends on an
/// earlier one if either writes memory that the other reads or writes. Any execution order that
/// respects the dependencies gives the results of program order.
class OperatorGraph {
 public:
  /// Returns the index of the new node.
  int add_node(const MemoryAccess& access);

  /// In ascending order. Some dependencies that follow by transitivity are omitted.
  const std::vector<int>& get_dependencies(int node) const { return nodes_[node].dependencies; }
  /// The length of the longest chain of dependencies. Nodes of equal depth are independent.
  int get_depth(int node) const { return nodes_[node].depth; }

 private:
  struct Node {
    std::vector<int> dependencies;
    int depth = 0;
  };

  struct RegionUsage {
    MemoryRegion region;
    int last_writer = -1;
    std::vector<int> readers = {};  // since `last_writer`
  };

  void collect_conflicts(const MemoryRegion& region, bool is_write, std::vector<int>& nodes) const;
  RegionUsage& find_or_add_usage(const MemoryRegion& region);

  std::vector<Node> nodes_;
  std::vector<RegionUsage> usages_;  // one for each distinct region
};

}  // namespace fabia
