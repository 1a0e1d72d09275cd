#pragma once

#include <memory>
#include <string_view>

#include "backend/backend.hpp"

namespace fabia::cpu {

/// `instruction_set` is one of `instruction_sets()`.
std::unique_ptr<Backend> create_backend(std::string_view instruction_set, int thread_count);

}  // namespace fabia::cpu
