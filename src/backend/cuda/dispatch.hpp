// The interface of the CUDA backend. unavailable_backend.cpp implements it in a build without CUDA.
#pragma once

#include <memory>
#include <string>

#include "backend/backend.hpp"

namespace fabia::cuda {

/// Describes the GPU that work would run on. Throws DeviceError, naming the missing component, if
/// there is none.
std::string describe_gpu();

std::unique_ptr<Backend> create_backend(int thread_count);

}  // namespace fabia::cuda
