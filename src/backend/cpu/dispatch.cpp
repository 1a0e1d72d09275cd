// Chooses, at run time, among the instruction sets that the kernels were compiled for.
#include "backend/cpu/dispatch.hpp"

#include <algorithm>

#include "fabia/device.hpp"

// clang-format off
namespace fabia::cpu::avx512 { Backend* create_backend(int thread_count); }
namespace fabia::cpu::avx2 { Backend* create_backend(int thread_count); }
namespace fabia::cpu::neon { Backend* create_backend(int thread_count); }
namespace fabia::cpu::baseline { Backend* create_backend(int thread_count); }
namespace fabia::cpu::wide { Backend* create_backend(int thread_count); }
// clang-format on

namespace fabia {
namespace {

struct IsaVariant {
  std::string_view name;
  Backend* (*create_backend)(int thread_count);
};

/// Fastest first.
std::vector<IsaVariant> get_supported_variants() {
  std::vector<IsaVariant> variants;
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (has_avx2 && has_avx512) variants.push_back({"avx512", cpu::avx512::create_backend});
  if (has_avx2) variants.push_back({"avx2", cpu::avx2::create_backend});
#endif
#if defined(__aarch64__)
  variants.push_back({"neon", cpu::neon::create_backend});  // mandatory on AArch64
#else
  variants.push_back({"baseline", cpu::baseline::create_backend});
#endif
#ifdef FABIA_WIDE_KERNELS
  variants.push_back({"wide", cpu::wide::create_backend});
#endif
  return variants;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const IsaVariant& variant : get_supported_variants()) names.emplace_back(variant.name);
  return names;
}

std::unique_ptr<Backend> cpu::create_backend(std::string_view instruction_set, int thread_count) {
  const std::vector<IsaVariant> variants = get_supported_variants();
  return std::unique_ptr<Backend>(std::ranges::find(variants, instruction_set, &IsaVariant::name)
                                      ->create_backend(thread_count));
}

}  // namespace fabia
