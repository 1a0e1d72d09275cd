#include "backend/cuda/runtime.hpp"

namespace fabia::cuda {
namespace {

std::string suggest_remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorInitializationError:
      return " (a forked process cannot use CUDA; start it with spawn)";
    case cudaErrorUnsupportedPtxVersion:
      return concat(
          " (this build has no machine code for the GPU, and the NVIDIA driver cannot "
          "compile PTX from CUDA ",
          format_cuda_version(CUDART_VERSION),
          "; update the driver, or install fabia again with CUDAARCHS=native)");
    case cudaErrorNoKernelImageForDevice:
      return " (this build has no code for the GPU; install fabia again with CUDAARCHS=native)";
    default:
      return "";
  }
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message = concat("CUDA failed while ", action, ": ", cudaGetErrorString(status),
                                     suggest_remedy(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

std::string format_cuda_version(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

}  // namespace fabia::cuda
