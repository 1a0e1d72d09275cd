// Counter-based random numbers. A sample is a pure function of its key and counter, so it does not
// depend on thread count, batching or pruning.
#pragma once

#include <cstdint>

#include "core/inline.hpp"
#include "core/math.hpp"

namespace fabia::random {

using Key = std::uint64_t;

/// Separates the random streams of one seed. Results depend on the values: do not reorder.
enum class RandomDomain : std::uint64_t {
  kInitialize,
  kShuffle,
  kTrain,
  kScore,
  kSample,
  kSplit,
  kInputProbabilities
};

template <class Word>
struct Pair {
  Word low;
  Word high;
};

/// Threefry-2x32 with 13 rounds (Salmon et al. 2011). `Word` is uint32_t or a vector of them.
template <class Word>
FABIA_INLINE Pair<Word> threefry(Key key, Word low, Word high) {
  constexpr int kRounds = 13;
  constexpr int kRotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const auto key_low = static_cast<std::uint32_t>(key);
  const auto key_high = static_cast<std::uint32_t>(key >> 32);
  const std::uint32_t keys[3] = {key_low, key_high, key_low ^ key_high ^ 0x1bd11bdau};
  low += keys[0];
  high += keys[1];
  FABIA_UNROLL
  for (std::uint32_t round = 0; round < kRounds; ++round) {
    const int rotation = kRotations[round % 8];
    low += high;
    high = (high << rotation | high >> (32 - rotation)) ^ low;
    if (round % 4 == 3) {
      const std::uint32_t injection = round / 4 + 1;
      low += keys[injection % 3];
      high += keys[(injection + 1) % 3] + injection;
    }
  }
  return {low, high};
}

/// An independent key for each `index`.
FABIA_INLINE Key derive_key(Key key, std::uint64_t index) {
  const auto [low, high] =
      threefry(key, static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(index >> 32));
  return Key{high} << 32 | low;
}

FABIA_INLINE Key derive_key(std::uint64_t seed, RandomDomain domain) {
  return derive_key(seed, static_cast<std::uint64_t>(domain));
}

/// Maps `key` to [0, 1). The key must not be used for anything else.
FABIA_INLINE double to_unit_interval(Key key) { return static_cast<double>(key >> 11) * 0x1p-53; }

/// In (0, 1], for the unit `id` of a `level`, in the row that owns `key`.
template <class Real, class Word>
FABIA_INLINE Real uniform(Key key, std::uint32_t level, Word id) {
  const Word word = threefry(key, id, Word{} + level).low >> 1;
  return math::to_real<Real>(__builtin_bit_cast(math::IntOf<Real>, word)) * 0x1p-31f + 0x1p-32f;
}

/// Standard normal, by Box and Muller's method on half of the circle.
template <class Real, class Word>
FABIA_INLINE Real normal(Key key, std::uint32_t row, Word column) {
  using Int = math::IntOf<Real>;
  const auto [low, high] = threefry<Word>(key, column, Word{} + row);
  const Real uniform_value =
      math::to_real<Real>(__builtin_bit_cast(Int, low >> 1)) * 0x1p-31f + 0x1p-32f;
  const Real square = math::max(-2.0f * math::log(uniform_value, Int{}), math::splat<Real>(1e-12f));
  const Real angle = math::to_real<Real>(__builtin_bit_cast(Int, high)) * (3.14159265f * 0x1p-32f);
  const Real sine = angle * math::polynomial(angle * angle, 1.0f, -1.0f / 6, 1.0f / 120,
                                             -1.0f / 5040, 1.0f / 362880);
  return math::scale_by_rsqrt(1, sine * square, square);
}

/// SplitMix64's finalizer: a cheap bijection that has good avalanche behavior.
FABIA_INLINE std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
  x = (x ^ x >> 27) * 0x94d049bb133111ebu;
  return x ^ x >> 31;
}

/// Derives a key from a row's contents, so that its score does not depend on the batch.
FABIA_INLINE Key derive_row_key(Key key, const std::uint16_t* words, int count) {
  for (int first = 0; first < count; first += 4) {
    std::uint64_t chunk = 0;
    for (int i = first; i < math::min(first + 4, count); ++i) chunk = chunk << 16 | words[i];
    key = mix(key ^ chunk);
  }
  return key;
}

/// Element `index` of a random permutation of [0, size), which is never stored: a Feistel network
/// on the next power of four, with cycle walking.
FABIA_INLINE std::uint64_t permute(Key key, std::uint64_t index, std::uint64_t size) {
  int half_bit_count = 1;
  while (std::uint64_t{1} << 2 * half_bit_count < size) ++half_bit_count;
  const std::uint64_t mask = (std::uint64_t{1} << half_bit_count) - 1;
  do {
    for (std::uint64_t round = 0; round < 4; ++round) {
      const std::uint64_t right = index & mask;
      index = right << half_bit_count |
              ((index >> half_bit_count ^ mix(key + (right << 2 | round))) & mask);
    }
  } while (index >= size);
  return index;
}

/// The infinite sequence of training row indices, with a new permutation in each epoch.
class ShuffledIndexSequence {
 public:
  FABIA_METHOD ShuffledIndexSequence(std::uint64_t seed, std::uint64_t row_count)
      : shuffle_key_(derive_key(seed, RandomDomain::kShuffle)),
        train_key_(derive_key(seed, RandomDomain::kTrain)),
        row_count_(row_count) {}

  FABIA_METHOD std::int64_t get_row_index(std::uint64_t position) const {
    return permute(mix(shuffle_key_ + position / row_count_), position % row_count_, row_count_);
  }
  FABIA_METHOD Key get_key(std::uint64_t position) const {
    return derive_key(train_key_, position);
  }

 private:
  Key shuffle_key_;
  Key train_key_;
  std::uint64_t row_count_;
};

}  // namespace fabia::random
