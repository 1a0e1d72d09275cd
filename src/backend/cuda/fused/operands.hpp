// The operands of a tensor-core product (bits - center) @ matrix.
//
// The summed dimension is the *depth*: input units in a forward product, batch rows in a gradient.
// Every dimension is padded with zeros to a whole number of chunks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/views.hpp"

namespace fabia::cuda::fused {

/// Depth indexes in one word of bits, and rows in the tile of one warp.
inline constexpr int kChunkSize = 32;

FABIA_INLINE constexpr int get_chunk_count(int size) { return ceil_div(size, kChunkSize); }
FABIA_INLINE constexpr int pad_to_chunks(int size) { return get_chunk_count(size) * kChunkSize; }

/// Bit d of word (chunk, row) is the entry at depth 32 * chunk + d.
struct PackedBits {
  FABIA_METHOD std::uint32_t& get_word(int chunk, int row) const {
    return words[chunk * stride + row];
  }
  /// The batch of the launch's step `step_index`.
  FABIA_METHOD PackedBits select_step(int step_index) const {
    return {words + step_index * step_stride, stride};
  }

  std::uint32_t* words = nullptr;
  int stride = 0;       // padded row count
  int step_stride = 0;  // zero for hidden units, which each step overwrites
};

/// The 32 halves of a column's chunk are contiguous. Depths d and d + 16 share a 32-bit word, as
/// their bits share a position in the two halves of a `PackedBits` word.
struct HalfMatrix {
  FABIA_METHOD std::uint16_t* get_chunk(int chunk, int column) const {
    return values + (chunk * stride + column) * kChunkSize;
  }
  FABIA_METHOD std::uint16_t& operator()(unsigned depth, int column) const {
    return get_chunk(depth / kChunkSize, column)[depth % 16 * 2 + depth / 16 % 2];
  }

  std::uint16_t* values = nullptr;
  int stride = 0;  // padded column count
};

/// Column-major floats, so that a warp with one lane for each row accesses one cache line.
struct FloatMatrix {
  FABIA_METHOD explicit operator bool() const { return values != nullptr; }
  FABIA_METHOD float& operator()(int row, int column) const {
    return values[column * stride + row];
  }

  float* values = nullptr;
  int stride = 0;  // padded row count
};

/// The offsets are one column with -center for each input unit and then 1, which makes the row
/// after the weights' gradient the gradient of the bias.
struct Product {
  PackedBits bits;
  HalfMatrix offsets;
  HalfMatrix matrix;
  int row_count = 0;
  int column_count = 0;
  int chunk_count = 0;
};

}  // namespace fabia::cuda::fused
