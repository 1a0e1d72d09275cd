#include "backend/cuda/graph.hpp"

#include "backend/cuda/runtime.hpp"

namespace fabia::cuda {

void enqueue_launches(const LaunchPlan& plan) {
  for (const Launch& launch : plan.get_launches()) {
    void* argument = const_cast<KernelArguments*>(&launch.arguments);
    check(cudaLaunchKernel(launch.kernel, dim3(launch.block_count()), dim3(kThreadsPerBlock),
                           &argument, 0, get_stream()),
          "launching a kernel");
  }
}

Graph::Graph(const LaunchPlan& plan) {
  constexpr const char* kAction = "building a graph";
  cudaGraph_t graph;
  check(cudaGraphCreate(&graph, 0), kAction);
  const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);

  std::vector<cudaGraphNode_t> nodes;
  for (const std::vector<int>& dependency_indexes : plan.compute_dependencies()) {
    const Launch& launch = plan.get_launches()[nodes.size()];
    std::vector<cudaGraphNode_t> dependencies;
    for (const int index : dependency_indexes) dependencies.push_back(nodes[index]);
    void* argument = const_cast<KernelArguments*>(&launch.arguments);
    cudaKernelNodeParams parameters{};
    parameters.func = reinterpret_cast<void*>(launch.kernel);
    parameters.gridDim = dim3(launch.block_count());
    parameters.blockDim = dim3(kThreadsPerBlock);
    parameters.kernelParams = &argument;
    check(cudaGraphAddKernelNode(&nodes.emplace_back(), graph, dependencies.data(),
                                 dependencies.size(), &parameters),
          kAction);
  }
  cudaGraphExec_t executable;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0), kAction);
  executable_.reset(executable, cudaGraphExecDestroy);
}

void Graph::enqueue() const {
  check(cudaGraphLaunch(executable_.get(), get_stream()), "launching a graph");
}

}  // namespace fabia::cuda
