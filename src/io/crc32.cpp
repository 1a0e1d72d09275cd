#include "io/crc32.hpp"

#include <array>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace fabia::io {
namespace {

constexpr int kSlices = 16;

/// Entry [k][b] is the effect of the byte b followed by k zero bytes.
constexpr auto kTables = [] {
  std::array<std::array<std::uint32_t, 256>, kSlices> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

std::uint32_t update_with_tables(std::string_view bytes, std::uint32_t crc) {
  for (; bytes.size() >= kSlices; bytes.remove_prefix(kSlices)) {
    std::uint32_t next = 0;
#pragma GCC unroll 16
    for (int i = kSlices - 1; i >= 0; --i) {
      next ^= kTables[kSlices - 1 - i][(bytes[i] ^ (i < 4 ? crc >> 8 * i : 0)) & 255];
    }
    crc = next;
  }
  for (const char byte : bytes) crc = crc >> 8 ^ kTables[0][(crc ^ byte) & 255];
  return crc;
}

#if defined(__x86_64__)
/// x^power modulo the polynomial, as a factor for reflected words.
constexpr std::int64_t compute_remainder(int power) {
  std::uint32_t value = 0x80000000u;
  for (; power > 0; --power) value = value >> 1 ^ (value & 1 ? 0xedb88320u : 0);
  return std::int64_t{value} << 1;
}

/// Folds complete blocks into one with the same remainder (Gopal et al. 2009), and removes them
/// from `bytes`.
__attribute__((target("pclmul"))) std::uint32_t update_with_folding(std::string_view& bytes,
                                                                    std::uint32_t crc) {
  constexpr int kLanes = 8, kBlockBytes = 16 * kLanes;
  if (bytes.size() < kBlockBytes) return crc;
  const auto load_lane = [&](int i) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data()) + i);
  };
  constexpr std::int64_t kLow = compute_remainder(8 * kBlockBytes + 32),
                         kHigh = compute_remainder(8 * kBlockBytes - 32);
  const __m128i factors = _mm_set_epi64x(kHigh, kLow);
  __m128i sums[kLanes];
  for (int i = 0; i < kLanes; ++i) sums[i] = load_lane(i);
  sums[0] ^= _mm_cvtsi32_si128(crc);
  for (bytes.remove_prefix(kBlockBytes); bytes.size() >= kBlockBytes;
       bytes.remove_prefix(kBlockBytes)) {
    for (int i = 0; i < kLanes; ++i) {
      sums[i] = _mm_clmulepi64_si128(sums[i], factors, 0x00) ^
                _mm_clmulepi64_si128(sums[i], factors, 0x11) ^ load_lane(i);
    }
  }
  return update_with_tables({reinterpret_cast<const char*>(sums), kBlockBytes}, 0);
}
#endif

}  // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t crc) {
  crc = ~crc;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("pclmul")) crc = update_with_folding(bytes, crc);
#endif
  return ~update_with_tables(bytes, crc);
}

}  // namespace fabia::io
