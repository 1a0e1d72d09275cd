#pragma once

#include <cstddef>

#include "core/math.hpp"
#include "core/views.hpp"

namespace fabia::cpu {

/// The CPU's workspace for flip scores: the transposed weights, the partial ratios of each strip of
/// columns, and any packed copies of the probabilities. Strips depend only on the shape, so the
/// summation order does not depend on the thread count.
struct FlipLayout {
  static constexpr int kPanelsPerStrip = 25;
  static constexpr int kMaxStripCount = 16;
  static constexpr int kMaxPackedStripCount = 8;
  static constexpr int kMaxMatrixCount = 2;  // of probabilities

  FABIA_METHOD FlipLayout(int row_count, int unit_count, int column_count)
      : row_count(row_count),
        unit_count(unit_count),
        column_count(column_count),
        panel_count(ceil_div(column_count, kPanelWidth)),
        strip_count(math::min(kMaxStripCount, ceil_div(panel_count, kPanelsPerStrip))) {}

  /// A loop across panels makes the hardware prefetch from the next strip, whose core must then
  /// reacquire those cache lines. With few strips, that costs more than a row-major copy.
  FABIA_METHOD bool is_packed() const { return strip_count <= kMaxPackedStripCount; }

  FABIA_METHOD int get_first_panel(int strip) const {
    return ceil_div(panel_count * strip, strip_count);
  }
  FABIA_METHOD int get_strip(int panel) const { return panel * strip_count / panel_count; }

  FABIA_METHOD MatrixView get_transposed_weights(void* workspace) const {
    return {static_cast<float*>(workspace), column_count, unit_count,
            get_padded_row_count(column_count)};
  }
  FABIA_METHOD MatrixView get_ratios(void* workspace, int strip) const {
    return {static_cast<float*>(workspace) + get_ratios_offset(strip), row_count, unit_count,
            get_padded_row_count(row_count)};
  }
  /// Row-major within the strip: multiply a row index by the strip's panel count.
  FABIA_METHOD MatrixView get_packed_strip(void* workspace, int strip, int matrix) const {
    const int first_panel = get_first_panel(strip);
    const std::size_t offset =
        get_packed_offset(matrix * panel_count + first_panel) - first_panel * kPanelWidth;
    return {static_cast<float*>(workspace) + offset, row_count, column_count, 1};
  }
  FABIA_METHOD std::size_t get_byte_count() const {
    return get_packed_offset(is_packed() ? kMaxMatrixCount * panel_count : 0) * sizeof(float);
  }

  /// Both offsets count floats.
  FABIA_METHOD std::size_t get_ratios_offset(std::size_t strip) const {
    return (get_padded_row_count(column_count) + strip * get_padded_row_count(row_count)) *
           ceil_div(unit_count, kPanelWidth) * kPanelWidth;
  }
  FABIA_METHOD std::size_t get_packed_offset(std::size_t panel) const {
    return get_ratios_offset(strip_count) + panel * get_padded_row_count(row_count) * kPanelWidth;
  }

  int row_count;
  int unit_count;
  int column_count;
  int panel_count;
  int strip_count;
};

}  // namespace fabia::cpu
