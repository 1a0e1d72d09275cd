// Merges the operators of a step into few kernel launches.
//
// At small batch sizes, a step's duration is set by its longest chain of dependent launches.
// Operators with the same kernel and the same depth in the `OperatorGraph` share one launch; other
// independent operators become parallel branches of a CUDA graph.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "backend/operator_graph.hpp"

namespace fabia::cuda {

/// The block size of every operator's kernel.
inline constexpr int kThreadsPerBlock = 256;

/// The only argument of every kernel: up to four operators, each with a range of the grid's blocks.
struct KernelArguments {
  static constexpr int kMaxOperatorCount = 4;
  static constexpr int kOperatorBytes = 304;

  int operator_count;
  int end_blocks[kMaxOperatorCount];
  alignas(16) unsigned char operators[kMaxOperatorCount][kOperatorBytes];
};

using Kernel = void (*)(KernelArguments);

struct Launch {
  int block_count() const { return arguments.end_blocks[arguments.operator_count - 1]; }

  Kernel kernel;
  int dependency_depth;
  KernelArguments arguments = {};
  std::vector<int> nodes = {};  // of its operators in the `OperatorGraph`
};

class LaunchPlan {
 public:
  template <class Operator>
  void add(Kernel kernel, const Operator& op, int block_count, const MemoryAccess& access) {
    static_assert(std::is_trivially_copyable_v<Operator> &&
                  sizeof op <= KernelArguments::kOperatorBytes);
    if (block_count > 0) std::memcpy(reserve_slot(kernel, block_count, access), &op, sizeof op);
  }

  /// In a topological order.
  const std::vector<Launch>& get_launches() const { return launches_; }
  /// For each launch, the launches that it depends on, after transitive reduction.
  std::vector<std::vector<int>> compute_dependencies() const;

 private:
  void* reserve_slot(Kernel kernel, int block_count, const MemoryAccess& access);

  OperatorGraph graph_;
  int node_count_ = 0;
  std::vector<Launch> launches_;  // sorted by `dependency_depth`
};

}  // namespace fabia::cuda
