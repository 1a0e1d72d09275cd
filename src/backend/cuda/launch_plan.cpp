#include "backend/cuda/launch_plan.hpp"

#include <algorithm>
#include <set>

namespace fabia::cuda {

void* LaunchPlan::reserve_slot(Kernel kernel, int block_count, const MemoryAccess& access) {
  const int node = graph_.add_node(access), depth = graph_.get_depth(node);
  ++node_count_;
  const auto peers = std::ranges::equal_range(launches_, depth, {}, &Launch::dependency_depth);
  auto launch = std::ranges::find_if(peers, [&](const Launch& peer) {
    return peer.kernel == kernel &&
           peer.arguments.operator_count < KernelArguments::kMaxOperatorCount;
  });
  if (launch == peers.end()) launch = launches_.insert(launch, {kernel, depth});

  launch->nodes.push_back(node);
  KernelArguments& arguments = launch->arguments;
  const int first_block = arguments.operator_count ? launch->block_count() : 0;
  arguments.end_blocks[arguments.operator_count] = first_block + block_count;
  return arguments.operators[arguments.operator_count++];
}

std::vector<std::vector<int>> LaunchPlan::compute_dependencies() const {
  const int launch_count = static_cast<int>(launches_.size());
  std::vector<int> launch_by_node(node_count_);
  std::vector<std::vector<int>> dependencies(launch_count);
  std::vector is_ancestor(launch_count, std::vector<bool>(launch_count));
  for (int index = 0; index < launch_count; ++index) {
    std::set<int, std::greater<>> candidates;
    for (const int node : launches_[index].nodes) {
      launch_by_node[node] = index;
      for (const int dependency : graph_.get_dependencies(node))
        candidates.insert(launch_by_node[dependency]);
    }
    // In descending order, a candidate comes after every candidate that depends on it.
    for (const int candidate : candidates) {
      if (is_ancestor[index][candidate]) continue;
      dependencies[index].push_back(candidate);
      is_ancestor[index][candidate] = true;
      for (int i = 0; i < candidate; ++i) {
        if (is_ancestor[candidate][i]) is_ancestor[index][i] = true;
      }
    }
  }
  return dependencies;
}

}  // namespace fabia::cuda
