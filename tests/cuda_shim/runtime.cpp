// Memory, streams and graphs. Work waits in a queue until the stream is synchronized. Under ASan,
// device memory is poisoned at all other times, so an access from the host is detected.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "backend/cuda/launch_plan.hpp"
#include "shim.hpp"

shim::Counters shim::counters;

struct CUgraphNode_st {
  shim::KernelLaunch launch;
  std::vector<cudaGraphNode_t> dependencies;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::vector<shim::KernelLaunch> launches;
};

namespace {

std::mutex device_mutex;
std::map<void*, std::size_t> allocations;
thread_local std::vector<std::function<void()>> queue;

bool lacks(const char* component) { return shim::get_variable("FABIA_SHIM_LACKS") == component; }

unsigned get_multiprocessor_count() {
  return std::stoul(shim::get_variable("FABIA_SHIM_MULTIPROCESSORS", "3"));
}

unsigned get_max_shared_byte_count() {
  return std::stoul(shim::get_variable("FABIA_SHIM_SHARED_MEMORY", "232448"));
}

cudaError_t enqueue(std::function<void()> work) {
  queue.push_back(std::move(work));
  return cudaSuccess;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorMemoryAllocation ? "out of memory" : "error";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = lacks("driver") ? 0 : lacks("new-driver") ? 11080 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (lacks("driver") || lacks("new-driver")) return cudaErrorInsufficientDriver;
  if (lacks("gpu")) return cudaErrorNoDevice;
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* gpu, int) {
  *gpu = {"CUDA shim", shim::get_capability() / 10, shim::get_capability() % 10, 0};
  std::size_t free;
  return cudaMemGetInfo(&free, &gpu->totalGlobalMem);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? get_max_shared_byte_count()
           : attribute == cudaDevAttrMultiProcessorCount        ? get_multiprocessor_count()
                                                                : 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidValue; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::lock_guard lock(device_mutex);
  *free = *total = std::stoull(shim::get_variable("FABIA_SHIM_MEMORY", "2000000000"));
  for (const auto& [start, bytes] : allocations) *free -= std::min(*free, bytes);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, std::size_t bytes) {
  std::size_t free, total;
  cudaMemGetInfo(&free, &total);
  if (bytes > free || posix_memalign(start, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*start, 0xff, bytes);  // NaN
  const std::lock_guard lock(device_mutex);
  ASAN_POISON_MEMORY_REGION(*start, bytes);
  allocations[*start] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* start) {
  if (!queue.empty()) cudaStreamSynchronize(cudaStreamPerThread);
  const std::lock_guard lock(device_mutex);
  allocations.erase(start);
  std::free(start);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** start, std::size_t bytes, unsigned) {
  *start = std::malloc(bytes);
  return *start ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void* start) {
  std::free(start);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* start, int byte, std::size_t bytes, cudaStream_t) {
  return enqueue([=] { std::memset(start, byte, bytes); });
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  return enqueue([=] { std::memcpy(target, source, bytes); });
}

cudaError_t shim::enqueue_launch(const KernelLaunch& launch) {
  if (lacks("ptx-compiler")) return cudaErrorUnsupportedPtxVersion;
  if (launch.shared_byte_count > get_max_shared_byte_count()) return cudaErrorInvalidValue;
  if (launch.is_cooperative && launch.block_count > get_multiprocessor_count()) {
    return cudaErrorCooperativeLaunchTooLarge;
  }
  return enqueue([launch] { run_grid(launch); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  attributes->ptxVersion = shim::get_capability();
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  const std::lock_guard lock(device_mutex);
  for (const auto& [start, bytes] : allocations) ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  for (const auto& work : queue) work();
  for (const auto& [start, bytes] : allocations) ASAN_POISON_MEMORY_REGION(start, bytes);
  queue.clear();
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  *graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, std::size_t count,
                                   const cudaKernelNodeParams* launch) {
  const auto kernel = reinterpret_cast<fabia::cuda::Kernel>(launch->func);
  *node = &graph->nodes.emplace_back(
      shim::KernelLaunch(kernel, launch->gridDim, launch->blockDim, launch->kernelParams),
      std::vector(dependencies, dependencies + count));
  return cudaSuccess;
}

/// In reverse, the latest node that may run always goes next, which exposes a missing dependency.
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  std::vector<cudaGraphNode_t> pending;
  for (CUgraphNode_st& node : graph->nodes) pending.push_back(&node);
  if (shim::is_reversed()) std::ranges::reverse(pending);
  *executable = new CUgraphExec_st;
  while (!pending.empty()) {
    const auto next = std::ranges::find_if(pending, [&](cudaGraphNode_t node) {
      return std::ranges::find_first_of(node->dependencies, pending) == node->dependencies.end();
    });
    (*executable)->launches.push_back((*next)->launch);
    pending.erase(next);
  }
  const std::lock_guard lock(device_mutex);
  ++shim::counters.built_graph_count;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  return enqueue([=] {
    ++shim::counters.launched_graph_count;
    for (const shim::KernelLaunch& launch : executable->launches) shim::run_grid(launch);
  });
}
