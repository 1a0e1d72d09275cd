#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "backend/cuda/launch_plan.hpp"

namespace fabia::cuda {

/// Enqueues a plan's launches in sequence.
void enqueue_launches(const LaunchPlan& plan);

/// A plan as a CUDA graph, with constant arguments.
class Graph {
 public:
  explicit Graph(const LaunchPlan& plan);

  void enqueue() const;

 private:
  std::shared_ptr<CUgraphExec_st> executable_;
};

}  // namespace fabia::cuda
