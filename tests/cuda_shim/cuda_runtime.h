// The subset of CUDA that runs fabia's kernels, unchanged, on the CPU. For tests only.
//
// Each thread is a fiber that runs until it must wait for others. That detects wrong indexes and
// missing barriers or dependencies. It does not model the memory consistency model, or speed.
//
// Environment variables, read at each use:
//   FABIA_SHIM_ORDER=reverse   runs threads, blocks and ready graph nodes last to first
//   FABIA_SHIM_CAPABILITY=75   emulates a GPU without TF32 or fused kernels (default 90)
//   FABIA_SHIM_MEMORY=BYTES    the size of device memory
//   FABIA_SHIM_SHARED_MEMORY=BYTES     the most shared memory of a block
//   FABIA_SHIM_MULTIPROCESSORS=COUNT   the most blocks of a cooperative launch
//   FABIA_SHIM_LACKS=driver|new-driver|gpu|ptx-compiler
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

// The device side.

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(thread_count, block_count)
#define __shared__ static
#define FABIA_NO_UNROLL

struct dim3 {
  explicit dim3(unsigned x = 1) : x(x) {}
  unsigned x;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

extern dim3 threadIdx, blockIdx, gridDim;

namespace shim {

struct LaneRegisters {
  std::uint32_t words[6];
};
/// Waits for the whole warp, and returns the registers that each of its lanes passed.
const LaneRegisters* exchange_in_warp(unsigned mask, const LaneRegisters& own);

/// Counts since the process began.
struct Counters {
  long kernel_count;
  long built_graph_count;
  long launched_graph_count;
};
extern Counters counters;

}  // namespace shim

void __syncthreads();
inline void __syncwarp() { shim::exchange_in_warp(~0u, {}); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  shim::LaneRegisters registers{};
  std::memcpy(&registers, &value, sizeof value);
  std::memcpy(&value, shim::exchange_in_warp(mask, registers) + lane % 32, sizeof value);
  return value;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}
unsigned __ballot_sync(unsigned mask, bool predicate);

// Only one fiber runs at a time.
inline void atomicOr(int* address, int value) { *address |= value; }

inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) << shift % 32 >> 32;
}
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
// The C library declares these names for itself. The exponent rounds as it does on a GPU.
#define __expf(x) std::exp2((x) * 1.44269504f)
#define __log2f(x) shim::compute_log2(x)

namespace shim {
/// Treats subnormals as zero, as the kernels' compiler options do.
inline float compute_log2(float x) { return std::log2(std::fpclassify(x) == FP_SUBNORMAL ? 0 : x); }
}  // namespace shim

// The functions that the kernels implement in PTX.
bool has_tf32();
void mma_m16n8k8(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]);
void mma_m16n8k16(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1);
unsigned fma_half2(unsigned a, unsigned b, unsigned c);
std::uint16_t to_half(float value);
inline unsigned select_bits(unsigned mask, unsigned a, unsigned b) {
  return (a & mask) | (b & ~mask);
}
inline unsigned keep_in_register(unsigned value) { return value; }
inline void add_atomically(double* address, double value) { *address += value; }
inline void increment_release(unsigned* counter) { ++*counter; }
/// Lets other blocks run first. The whole warp must call it.
unsigned load_acquire(const unsigned* counter);
void* get_dynamic_shared_memory();

// The host side.

#define CUDART_VERSION 13000

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInitializationError = 3,
  cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorUnsupportedPtxVersion = 222,
  cudaErrorCooperativeLaunchTooLarge = 720,
};
enum cudaMemcpyKind { cudaMemcpyDefault };
enum cudaDeviceAttr {
  cudaDevAttrCooperativeLaunch,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMultiProcessorCount,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
inline constexpr unsigned cudaHostAllocMapped = 2;

using cudaStream_t = struct CUstream_st*;
using cudaGraph_t = struct CUgraph_st*;
using cudaGraphExec_t = struct CUgraphExec_st*;
using cudaGraphNode_t = struct CUgraphNode_st*;
inline constexpr cudaStream_t cudaStreamPerThread = nullptr;

struct cudaDeviceProp {
  const char* name;
  int major, minor;
  std::size_t totalGlobalMem;
};
struct cudaFuncAttributes {
  int ptxVersion;
};
struct cudaKernelNodeParams {
  void* func;
  dim3 gridDim{}, blockDim{};
  void** kernelParams;
};

const char* cudaGetErrorString(cudaError_t);
cudaError_t cudaDriverGetVersion(int*);
cudaError_t cudaGetDeviceCount(int*);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int);
cudaError_t cudaDeviceGetAttribute(int*, cudaDeviceAttr, int);
cudaError_t cudaGetDevice(int*);
cudaError_t cudaSetDevice(int);

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void**, std::size_t);
cudaError_t cudaFree(void*);
cudaError_t cudaHostAlloc(void**, std::size_t, unsigned);
cudaError_t cudaFreeHost(void*);
cudaError_t cudaMemsetAsync(void*, int, std::size_t, cudaStream_t);
cudaError_t cudaMemcpyAsync(void*, const void*, std::size_t, cudaMemcpyKind, cudaStream_t);

namespace shim {

struct KernelLaunch {
  template <class Argument>
  KernelLaunch(void (*kernel)(Argument), dim3 grid, dim3 block, void** arguments,
               std::size_t shared_byte_count = 0, bool is_cooperative = false)
      : run_thread(
            [kernel, argument = *static_cast<Argument*>(arguments[0])] { kernel(argument); }),
        block_count(grid.x),
        thread_count(block.x),
        shared_byte_count(shared_byte_count),
        is_cooperative(is_cooperative) {}

  std::function<void()> run_thread;
  unsigned block_count;
  unsigned thread_count;
  std::size_t shared_byte_count;
  bool is_cooperative;  // such a kernel must use only dynamic shared memory
};

cudaError_t enqueue_launch(const KernelLaunch& launch);

}  // namespace shim

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_byte_count, cudaStream_t) {
  return shim::enqueue_launch({kernel, grid, block, arguments, shared_byte_count});
}
template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_byte_count, cudaStream_t) {
  return shim::enqueue_launch({kernel, grid, block, arguments, shared_byte_count, true});
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*);
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int);
cudaError_t cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaGraphCreate(cudaGraph_t*, unsigned);
cudaError_t cudaGraphDestroy(cudaGraph_t);
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*,
                                   std::size_t, const cudaKernelNodeParams*);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t*, cudaGraph_t, unsigned long long);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t);
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
