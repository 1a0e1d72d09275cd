#pragma once

#include <cuda_runtime.h>

#include <cstdlib>
#include <string>

namespace shim {

inline std::string get_variable(const char* name, const char* default_value = "") {
  const char* const value = std::getenv(name);
  return value ? value : default_value;
}

inline bool is_reversed() { return get_variable("FABIA_SHIM_ORDER") == "reverse"; }
inline int get_capability() { return std::stoi(get_variable("FABIA_SHIM_CAPABILITY", "90")); }

/// Runs each thread of each block to its end.
void run_grid(const KernelLaunch& launch);

}  // namespace shim
