#pragma once

// Code that kernels share is compiled once for each instruction set. It must never become an
// out-of-line symbol: the linker could resolve a call in the baseline kernels to the AVX-512 copy.
#define FABIA_LAMBDA __attribute__((always_inline))
#ifdef __CUDACC__
#define FABIA_METHOD __host__ __device__ __forceinline__
#else
#define FABIA_METHOD inline __attribute__((always_inline))
#endif
#define FABIA_INLINE static FABIA_METHOD

#if defined(__CUDA_ARCH__)
#define FABIA_UNROLL _Pragma("unroll")
#elif defined(FABIA_ISA)
#define FABIA_UNROLL _Pragma("GCC unroll 16")
#else
#define FABIA_UNROLL
#endif
