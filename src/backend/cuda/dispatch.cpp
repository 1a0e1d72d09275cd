#include "backend/cuda/dispatch.hpp"

#include <iomanip>

#include "backend/cuda/cuda_backend.hpp"
#include "backend/cuda/runtime.hpp"

namespace fabia::cuda {
namespace {

template <class... Parts>
void require_available(bool condition, const Parts&... reason) {
  require<DeviceError>(condition, "device 'cuda' is not available: ", reason...);
}

std::string find_gpu() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  require_available(driver != 0, "there is no NVIDIA driver");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  require_available(status != cudaErrorInsufficientDriver, "the NVIDIA driver is for CUDA ",
                    format_cuda_version(driver), ", and this build needs ",
                    format_cuda_version(CUDART_VERSION));
  if (status == cudaErrorInitializationError) check(status, "initializing");  // as after a fork
  require_available(status == cudaSuccess || status == cudaErrorNoDevice,
                    cudaGetErrorString(status));
  require_available(status == cudaSuccess && count > 0,
                    "the driver sees no GPU (see CUDA_VISIBLE_DEVICES)");

  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0), "querying the GPU");
  const std::string text =
      concat(gpu.name, ", compute capability ", gpu.major, ".", gpu.minor, ", ", std::fixed,
             std::setprecision(1), gpu.totalGlobalMem / 1e9, " GB");
  require_available(10 * gpu.major + gpu.minor >= 75,
                    "fabia needs compute capability 7.5, and the GPU is ", text);
  return count == 1 ? text : concat(text, " (the first of ", count, " GPUs)");
}

}  // namespace

std::string describe_gpu() {
  static const std::string description = find_gpu();  // the query takes milliseconds
  return description;
}

std::unique_ptr<Backend> create_backend(int thread_count) {
  return std::make_unique<CudaBackend>(thread_count);
}

}  // namespace fabia::cuda
