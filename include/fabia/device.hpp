#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabia {

/// The hardware on which training and inference run.
class Device {
 public:
  /// `threads` defaults to the lesser of OpenMP's limit and the container's CPU quota.
  /// `instruction_set` defaults to the variable FABIA_INSTRUCTION_SET, else to the fastest
  /// available.
  static Device cpu(std::optional<std::int64_t> threads = {}, std::string instruction_set = {});

  /// The first visible NVIDIA GPU. Throws DeviceError if the build, the driver or a GPU is missing.
  /// `threads` is the number of host threads that prepare its input; the default is the CPU's.
  static Device cuda(std::optional<std::int64_t> threads = {});

  /// `name` is "cpu" or "cuda". Never falls back to another device.
  static Device named(std::string_view name, std::optional<std::int64_t> threads = {});

  bool is_cuda() const { return is_cuda_; }
  /// Such as "avx2, 8 threads", or the GPU's name and memory size.
  std::string description() const;
  /// The number of host threads.
  int threads() const { return thread_count_; }
  /// Empty for a GPU.
  const std::string& instruction_set() const { return instruction_set_; }

 private:
  Device() = default;

  bool is_cuda_ = false;
  int thread_count_ = 1;
  std::string instruction_set_;
};

/// The instruction sets that both this build and this processor support, fastest first.
std::vector<std::string> instruction_sets();

}  // namespace fabia
