// The division of a product's task among the warps of a block.
#pragma once

#include "backend/cuda/fused/step_context.cuh"

namespace fabia::cuda::fused {

/// `split_count` consecutive warps share a tile of 32 rows x `kTileWidth` columns. They divide its
/// depth for the product and then its columns for the epilogue, which has one lane for each row.
template <int kTileWidth>
struct TaskTile {
  __device__ __forceinline__ TaskTile(const Product& product, int split_count, int task)
      : split_count(split_count),
        split_index(get_warp() & (split_count - 1)),
        product_count(math::min(split_count, product.chunk_count)) {
    const int shift = __ffs(split_count) - 1;
    const unsigned tile = (task * kBlockWarpCount + get_warp()) >> shift;
    const unsigned row_tile_count = get_chunk_count(product.row_count);
    first_row = tile % row_tile_count * kChunkSize;
    first_column = tile / row_tile_count * kTileWidth;
    is_active = first_column < product.column_count;
    begin = split_index * kTileWidth >> shift;
    end = math::min(begin + (kTileWidth >> shift), product.column_count - first_column);
  }

  __device__ __forceinline__ int get_row() const { return first_row + get_lane(); }

  /// Computes the tile for `get_sum`. The whole block must call it.
  template <UnitAxis kAxis>
  __device__ __forceinline__ void multiply(const Product& product,
                                           SharedScratch<kTileWidth>& scratch) const {
    if (is_active && split_index < product_count) {
      WarpProduct<kTileWidth> sums;
      sums.template accumulate<kAxis>(product, first_row, first_column, split_index, split_count);
      FABIA_UNROLL
      for (int i = 0; i < sums.kLaneColumnCount; ++i) {
        as_vector<float>(&scratch.products[get_warp()][sums.get_column(i)][sums.get_row(0)]) = {
            {sums(0, i), sums(1, i), sums(2, i), sums(3, i)}};
      }
    }
    synchronize();
    if (product_count != 1) add_parts(scratch);
  }

  /// The product in this lane's row, at one of this warp's columns of the tile.
  __device__ __forceinline__ float get_sum(const SharedScratch<kTileWidth>& scratch,
                                           int tile_column) const {
    return scratch.products[get_warp() - split_index][tile_column][get_lane()];
  }

  /// Sums this warp's columns of all parts into the first part. Eight lanes cover a column.
  __device__ __forceinline__ void add_parts(SharedScratch<kTileWidth>& scratch) const {
    auto* const parts = &scratch.products[get_warp() - split_index];
    const int row = get_lane() % 8 * 4;
    FABIA_NO_UNROLL
    for (int column = begin + get_lane() / 8; column < end; column += 4) {
      Vector4<float> sums{};
      FABIA_NO_UNROLL
      for (int first_part = 0; first_part < product_count; first_part += 4) {
        FABIA_UNROLL
        for (int part = 0; part < 4; ++part) {
          const Vector4<float> terms =
              first_part + part < product_count
                  ? as_vector<float>(&parts[first_part + part][column][row])
                  : Vector4<float>{};
          FABIA_UNROLL
          for (int i = 0; i < 4; ++i) sums[i] += terms[i];
        }
      }
      as_vector<float>(&parts[0][column][row]) = sums;
    }
    __syncwarp();
  }

  /// Orders the shared-memory accesses of the tile's warps. The whole block must call it.
  __device__ __forceinline__ void synchronize() const {
    split_count == 1 ? __syncwarp() : __syncthreads();
  }

  int split_count;
  int split_index;
  int product_count;  // warps of the tile that have a chunk to multiply
  int first_row;
  int first_column;
  bool is_active;  // false past the job's last tile
  int begin;       // this warp's columns of the tile in the epilogue
  int end;
};

}  // namespace fabia::cuda::fused
