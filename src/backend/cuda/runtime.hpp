// Checked calls of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "core/validation.hpp"

namespace fabia::cuda {

/// Every backend call synchronizes this stream before it returns, so memory may pass between
/// threads and backends with no further ordering.
inline cudaStream_t get_stream() { return cudaStreamPerThread; }

/// Throws unless `status` is success. `action` completes "CUDA failed while ...".
void check(cudaError_t status, const char* action);

inline void synchronize_stream() { check(cudaStreamSynchronize(get_stream()), "running kernels"); }

inline int get_device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0), "querying the GPU");
  return value;
}

/// Formats a version number of the driver or the runtime, such as 13000, as "13.0".
std::string format_cuda_version(int version);

/// Makes the first visible GPU current, and restores the thread's previous device at its end.
class DeviceGuard {
 public:
  DeviceGuard() {
    check(cudaGetDevice(&previous_), "initializing");
    if (previous_ != 0) check(cudaSetDevice(0), "selecting the GPU");
  }
  DeviceGuard(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (previous_ != 0) cudaSetDevice(previous_);
  }

 private:
  int previous_ = 0;
};

}  // namespace fabia::cuda
