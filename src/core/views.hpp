// Non-owning views of backend memory.
//
// Matrices are stored in panels of 16 columns: all rows of the first 16 columns, then all rows of
// the next 16. A row of a panel is one cache line, and a kernel that owns a panel streams through
// memory that no other thread touches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/inline.hpp"

namespace fabia {

inline constexpr int kPanelWidth = 16;

template <class T>
FABIA_INLINE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

/// Returns the rows allocated per panel: at least one extra, so that sums can be padded with zeros.
FABIA_INLINE constexpr int get_padded_row_count(int row_count) {
  return (row_count / kPanelWidth + 1) * kPanelWidth;
}

/// A float matrix. Kernels keep the padding of parameters and gradients at zero.
struct MatrixView {
  float* data = nullptr;
  int row_count = 0;
  int column_count = 0;
  int stride = 0;  // rows from one panel to the next

  FABIA_METHOD explicit operator bool() const { return data != nullptr; }
  FABIA_METHOD int panel_count() const { return ceil_div(column_count, kPanelWidth); }
  FABIA_METHOD float* get_panel_row(int panel, int row) const {
    return data + (std::ptrdiff_t{panel} * stride + row) * kPanelWidth;
  }
  FABIA_METHOD float& operator()(int row, unsigned column) const {
    return get_panel_row(column / kPanelWidth, row)[column % kPanelWidth];
  }
  FABIA_METHOD MatrixView slice_rows(int first, int count) const {
    return {get_panel_row(0, first), count, column_count, stride};
  }
  /// `first` must be a multiple of kPanelWidth.
  FABIA_METHOD MatrixView slice_columns(int first, int count) const {
    return {get_panel_row(first / kPanelWidth, 0), row_count, count, stride};
  }
};

/// A bit matrix, with each panel row in one word. Padding is zero.
///
/// An operator that writes bits also fills their indexes, whose format is backend-specific.
struct BitsView {
  std::uint16_t* words = nullptr;
  int row_count = 0;
  int column_count = 0;
  int stride = 0;
  bool is_sparse = false;        // kernels iterate over the set bits
  void* row_index = nullptr;     // accelerates `bits @ matrix`; may be null
  void* column_index = nullptr;  // accelerates `bits.T @ matrix`; may be null

  FABIA_METHOD int panel_count() const { return ceil_div(column_count, kPanelWidth); }
  FABIA_METHOD std::uint16_t& get_word(int panel, int row) const {
    return words[std::ptrdiff_t{panel} * stride + row];
  }
  FABIA_METHOD bool operator()(int row, unsigned column) const {
    return get_word(column / kPanelWidth, row) >> column % kPanelWidth & 1;
  }
};

/// A complete dataset, row-major as in `BitTable`.
struct TableView {
  const std::uint16_t* words = nullptr;
  std::int64_t row_count = 0;
  int words_per_row = 0;

  FABIA_METHOD const std::uint16_t* get_row(std::int64_t index) const {
    return words + index * words_per_row;
  }
};

/// A trained matrix with Adam's two moments.
struct ParameterView {
  MatrixView value;
  MatrixView first_moment;
  MatrixView second_moment;
};

}  // namespace fabia
