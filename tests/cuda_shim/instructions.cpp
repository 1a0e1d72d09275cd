// Warp-wide and half-precision instructions, as the PTX manual specifies them.
#include <cuda_runtime.h>

#include <vector>

namespace {

constexpr int kWarpSize = 32;

/// Tensor cores truncate their sums.
float round_toward_zero(double exact) {
  const float nearest = static_cast<float>(exact);
  return std::abs(nearest) > std::abs(exact) ? std::nextafter(nearest, 0.0f) : nearest;
}

/// Half `index` of a word, from a table because the conversion is a library call.
double get_half(unsigned word, int index) {
  static const std::vector<float> values = [] {
    std::vector<float> table(1 << 16);
    for (int bits = 0; bits < 1 << 16; ++bits) {
      table[bits] = std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
    }
    return table;
  }();
  return values[word >> 16 * index & 0xffff];
}

/// In both instructions, lane 4g + t holds C at (g, 2t), (g, 2t + 1) and 8 rows below those. Its
/// registers 0 to 3 hold A in rows g, g + 8, g, g + 8, and registers 4 and 5 hold B in column g.
/// Registers 0, 1 and 4 hold part t of the first half of the depth, and the others of the second.
/// `multiply(a, b)` is the dot product of two registers.
template <class Multiply>
void multiply_accumulate(float (&c)[4], const shim::LaneRegisters& own, Multiply multiply) {
  const shim::LaneRegisters* const lanes = shim::exchange_in_warp(~0u, own);
  const int g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
  for (int i = 0; i < 4; ++i) {
    double sum = c[i];
    for (int k = 0; k < 8; ++k) {
      sum += multiply(lanes[4 * g + k % 4].words[k / 4 * 2 + i / 2],
                      lanes[4 * (2 * t + i % 2) + k % 4].words[4 + k / 4]);
    }
    c[i] = round_toward_zero(sum);
  }
}

}  // namespace

unsigned __ballot_sync(unsigned mask, bool predicate) {
  const shim::LaneRegisters* const lanes = shim::exchange_in_warp(mask, {{predicate}});
  unsigned ballot = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) ballot |= lanes[lane].words[0] << lane;
  return ballot;
}

void mma_m16n8k8(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  multiply_accumulate(c, {{a[0], a[1], a[2], a[3], b[0], b[1]}}, [](unsigned x, unsigned y) {
    constexpr unsigned kTf32Mask = 0xffffe000;
    return double{__uint_as_float(x & kTf32Mask)} * __uint_as_float(y & kTf32Mask);
  });
}

void mma_m16n8k16(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  multiply_accumulate(c, {{a[0], a[1], a[2], a[3], b0, b1}}, [](unsigned x, unsigned y) {
    return get_half(x, 0) * get_half(y, 0) + get_half(x, 1) * get_half(y, 1);
  });
}

unsigned fma_half2(unsigned a, unsigned b, unsigned c) {
  const auto compute = [&](int index) -> unsigned {
    const double exact = get_half(a, index) * get_half(b, index) + get_half(c, index);
    return std::bit_cast<std::uint16_t>(static_cast<_Float16>(exact));
  };
  return compute(0) | compute(1) << 16;
}

std::uint16_t to_half(float value) {
  return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
}
