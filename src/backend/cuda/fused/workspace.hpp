#pragma once

#include <vector>

#include "backend/cuda/fused/operands.hpp"
#include "backend/cuda/memory.hpp"

namespace fabia::cuda::fused {

/// Owns the device memory of an executor. All of it starts as zero.
class Workspace {
 public:
  /// Whether a matrix of this size has only offsets that fit an `int`.
  static bool is_addressable(int row_count, int column_count) {
    return 1.0 * pad_to_chunks(row_count + 1) * pad_to_chunks(column_count + 1) < 0x1p31;
  }

  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(allocations_.emplace_back(allocate_zeroed(count * sizeof(T))).get());
  }

  /// With a `step_count`, each step of a launch has its own matrix.
  PackedBits allocate_bits(int row_count, int depth, int step_count = 1) {
    const int stride = pad_to_chunks(row_count), size = stride * get_chunk_count(depth);
    return {allocate<std::uint32_t>(std::size_t{1} * size * step_count), stride,
            step_count > 1 ? size : 0};
  }
  HalfMatrix allocate_halves(int depth, int column_count) {
    const int stride = pad_to_chunks(column_count);
    return {allocate<std::uint16_t>(pad_to_chunks(depth) * stride), stride};
  }
  HalfMatrix allocate_offsets(int input_count) {
    return {allocate<std::uint16_t>(pad_to_chunks(input_count + 1)), 1};
  }
  FloatMatrix allocate_floats(int row_count, int column_count) {
    const int stride = pad_to_chunks(row_count);
    return {allocate<float>(stride * column_count), stride};
  }

 private:
  std::vector<Allocation> allocations_;
};

}  // namespace fabia::cuda::fused
