#pragma once

#include <cstddef>

#include "backend/backend.hpp"

namespace fabia::cuda {

/// The memory is zero for work that is enqueued later on this thread's stream.
Allocation allocate_zeroed(std::size_t byte_count);

std::size_t get_free_byte_count();

}  // namespace fabia::cuda
