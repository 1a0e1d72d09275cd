#include "fabia/device.hpp"

#include <algorithm>
#include <cstdlib>

#include "backend/backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/thread_pool.hpp"
#include "backend/cuda/dispatch.hpp"
#include "backend/executors.hpp"
#include "core/validation.hpp"

namespace fabia {
namespace {

int resolve_thread_count(std::optional<std::int64_t> threads) {
  return threads ? require_between("threads", *threads, 1, cpu::ThreadPool::kMaxThreadCount)
                 : cpu::ThreadPool::get_default_thread_count();
}

}  // namespace

Device Device::cpu(std::optional<std::int64_t> threads, std::string instruction_set) {
  const char* const from_environment = std::getenv("FABIA_INSTRUCTION_SET");
  if (instruction_set.empty() && from_environment) instruction_set = from_environment;
  const std::vector<std::string> available = instruction_sets();
  if (instruction_set.empty()) instruction_set = available.front();
  require(std::ranges::count(available, instruction_set) > 0, "the instruction set '",
          instruction_set, "' is not available here; choose from ", join(available, ", "));

  Device device;
  device.thread_count_ = resolve_thread_count(threads);
  device.instruction_set_ = std::move(instruction_set);
  return device;
}

Device Device::cuda(std::optional<std::int64_t> threads) {
  Device device;
  device.is_cuda_ = true;
  device.thread_count_ = resolve_thread_count(threads);
  cuda::describe_gpu();  // throws if there is none
  return device;
}

Device Device::named(std::string_view name, std::optional<std::int64_t> threads) {
  require(name == "cpu" || name == "cuda", "device must be 'cpu' or 'cuda', not '", name, "'");
  return name == "cuda" ? cuda(threads) : cpu(threads);
}

std::string Device::description() const {
  if (is_cuda_) return cuda::describe_gpu();
  return concat(instruction_set_, ", ", thread_count_, thread_count_ == 1 ? " thread" : " threads");
}

Backend::~Backend() = default;

std::unique_ptr<TrainingExecutor> Backend::create_training_executor(const TrainingDescription&) {
  return nullptr;
}

std::unique_ptr<ScoringExecutor> Backend::create_scoring_executor(const NetworkDescription&) {
  return nullptr;
}

std::unique_ptr<Backend> create_backend(const Device& device) {
  if (device.is_cuda()) return cuda::create_backend(device.threads());
  return cpu::create_backend(device.instruction_set(), device.threads());
}

Device select_device(const Device& device, bool is_small) {
  const bool prefers_cpu = device.is_cuda() && is_small && !std::getenv("FABIA_CUDA_EXECUTOR");
  return prefers_cpu ? Device::cpu(device.threads()) : device;
}

}  // namespace fabia
