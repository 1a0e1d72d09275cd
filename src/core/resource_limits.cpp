#include "core/resource_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <vector>

#include "core/validation.hpp"

namespace fabia {
namespace {

/// Returns the leading numbers of a cgroup file: none if it is missing or contains "max".
std::vector<double> read_cgroup_numbers(std::string_view name) {
  std::ifstream file(concat("/sys/fs/cgroup/", name));
  std::vector<double> numbers;
  for (double number; file >> number;) numbers.push_back(number);
  return numbers;
}

std::optional<int> read_cpu_quota() {
  std::vector<double> quota_and_period = read_cgroup_numbers("cpu.max");
  for (const char* name : {"cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"}) {
    for (const double number : read_cgroup_numbers(name)) quota_and_period.push_back(number);
  }
  if (quota_and_period.size() < 2 || quota_and_period[0] <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota_and_period[0] / quota_and_period[1]));
}

double read_memory_limit() {
  double byte_count = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* name : {"memory.max", "memory/memory.limit_in_bytes"}) {
    for (const double limit : read_cgroup_numbers(name)) byte_count = std::min(byte_count, limit);
  }
  return byte_count;
}

}  // namespace

std::optional<int> get_cpu_quota() {
  static const std::optional<int> quota = read_cpu_quota();
  return quota;
}

void check_memory_limit(double byte_count, double limit, std::string_view description,
                        std::string_view memory_name) {
  require<OutOfMemory>(byte_count <= limit, description, " would need ", std::fixed,
                       std::setprecision(1), byte_count / 1e9, " GB of ", memory_name,
                       ", and there are ", limit / 1e9, " GB");
}

void require_memory(double byte_count, std::string_view description) {
  constexpr double kMinCheckedBytes = 1e6;  // avoids system calls for small allocations
  if (byte_count < kMinCheckedBytes) return;
  static const double system_limit = read_memory_limit();
  double limit = system_limit;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {  // a process may lower these at any time
    if (rlimit process_limit; getrlimit(resource, &process_limit) == 0)
      limit = std::min<double>(limit, process_limit.rlim_cur);
  }
  check_memory_limit(byte_count, limit, description, "memory");
}

}  // namespace fabia
