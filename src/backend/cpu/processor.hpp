// Processor-specific instructions: the floating-point mode and the spin-wait hint.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace fabia::cpu {

#if defined(__x86_64__)
inline constexpr std::uint64_t kFlushDenormalsBits = 0x8040;  // flush-to-zero, denormals-are-zero
inline std::uint64_t get_float_mode() { return _mm_getcsr(); }
inline void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
inline void pause_cpu() { _mm_pause(); }
#elif defined(__aarch64__)
inline constexpr std::uint64_t kFlushDenormalsBits = 1 << 24;
inline std::uint64_t get_float_mode() {
  std::uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
inline void pause_cpu() { asm volatile("yield"); }
#else
inline constexpr std::uint64_t kFlushDenormalsBits = 0;
inline std::uint64_t get_float_mode() { return 0; }
inline void set_float_mode(std::uint64_t) {}
inline void pause_cpu() {}
#endif

/// Sets this thread's floating-point mode, and restores the previous one on destruction.
class FloatModeGuard {
 public:
  explicit FloatModeGuard(std::uint64_t mode) { set_float_mode(mode); }
  FloatModeGuard(const FloatModeGuard&) = delete;
  ~FloatModeGuard() { set_float_mode(previous_mode_); }

 private:
  std::uint64_t previous_mode_ = get_float_mode();
};

/// The mode for kernels: Adam's moments decay into denormals, which are slow.
[[nodiscard]] inline FloatModeGuard flush_denormals() {
  return FloatModeGuard(get_float_mode() | kFlushDenormalsBits);
}

}  // namespace fabia::cpu
