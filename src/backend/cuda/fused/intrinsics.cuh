// The PTX instructions of the fused kernels. The CPU emulator declares functions of the same names.
#pragma once

#include <cstdint>

#include "backend/cuda/kernels/warp.cuh"

#ifdef __CUDACC__
#define FABIA_NO_UNROLL _Pragma("unroll 1")

namespace fabia::cuda::fused {

/// c += a @ b for a 16 x 16 and a 16 x 8 matrix of halves. Needs compute capability 8.0.
FABIA_DEVICE void mma_m16n8k16(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                               std::uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

/// a * b + c for two pairs of halves.
FABIA_DEVICE std::uint32_t fma_half2(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

/// Rounds to the nearest half.
FABIA_DEVICE std::uint16_t to_half(float value) {
  std::uint16_t result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return result;
}

/// (a & mask) | (b & ~mask) in one instruction.
FABIA_DEVICE std::uint32_t select_bits(std::uint32_t mask, std::uint32_t a, std::uint32_t b) {
  std::uint32_t result;
  asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(result) : "r"(mask), "r"(a), "r"(b));
  return result;
}

/// Returns `value`, which the compiler must then hold in a register and cannot recompute.
FABIA_DEVICE std::uint32_t keep_in_register(std::uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Unlike `atomicAdd`, it does not test for an address in shared memory or return a value.
FABIA_DEVICE void add_atomically(double* global_address, double value) {
  asm volatile("red.global.add.f64 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(global_address)), "d"(value));
}

FABIA_DEVICE void increment_release(unsigned* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;"
               :
               : "l"(__cvta_generic_to_global(counter))
               : "memory");
}

FABIA_DEVICE unsigned load_acquire(const unsigned* counter) {
  unsigned value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
               : "=r"(value)
               : "l"(__cvta_generic_to_global(counter))
               : "memory");
  return value;
}

FABIA_DEVICE void* get_dynamic_shared_memory() {
  extern __shared__ float4 dynamic_shared_memory[];
  return dynamic_shared_memory;
}

}  // namespace fabia::cuda::fused
#endif
