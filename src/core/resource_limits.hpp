// The CPU and memory limits of the process.
#pragma once

#include <optional>
#include <string_view>

namespace fabia {

/// Returns the cgroup CPU quota in cores, rounded up.
std::optional<int> get_cpu_quota();

/// Throws OutOfMemory if `byte_count` exceeds `limit`. Sizes are doubles to avoid overflow.
void check_memory_limit(double byte_count, double limit, std::string_view description,
                        std::string_view memory_name);
/// Checks `byte_count` against the host memory limit.
void require_memory(double byte_count, std::string_view description);

}  // namespace fabia
