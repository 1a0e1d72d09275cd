#include "backend/cuda/dispatch.hpp"
#include "fabia/errors.hpp"

namespace fabia::cuda {
namespace {

[[noreturn]] void throw_unavailable() {
  throw DeviceError(
      "device 'cuda' is not available: this build of fabia has no CUDA backend; install it again "
      "with nvcc 12 or newer on the PATH");
}

}  // namespace

std::string describe_gpu() { throw_unavailable(); }
std::unique_ptr<Backend> create_backend(int) { throw_unavailable(); }

}  // namespace fabia::cuda
