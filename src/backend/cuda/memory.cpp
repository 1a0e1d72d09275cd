#include "backend/cuda/memory.hpp"

#include "backend/cuda/runtime.hpp"

namespace fabia::cuda {

Allocation allocate_zeroed(std::size_t byte_count) {
  if (byte_count == 0) return {};
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, byte_count);
  require<OutOfMemory>(status != cudaErrorMemoryAllocation,
                       "the GPU is out of memory: could not allocate ", byte_count, " bytes");
  check(status, "allocating memory");
  const Allocation allocation(address, cudaFree);
  check(cudaMemsetAsync(address, 0, byte_count, get_stream()), "clearing memory");
  return allocation;
}

std::size_t get_free_byte_count() {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "querying free memory");
  return free;
}

}  // namespace fabia::cuda
