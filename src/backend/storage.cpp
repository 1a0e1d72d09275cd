#include "backend/storage.hpp"

#include <algorithm>

namespace fabia {
namespace {

template <class View>
std::size_t count_padded_panel_rows(const View& view) {
  return std::size_t{1} * view.panel_count() * view.stride;
}

/// Calls `copy(panel_row, offset, count)` for each panel row, where `offset` locates its `count`
/// values in a row-major matrix. Blocking by rows keeps both layouts in cache.
template <class Copy>
void for_each_panel_row(MatrixView view, float* panels, Copy copy) {
  view.data = panels;
  for (int first_row = 0; first_row < view.row_count; first_row += kPanelWidth) {
    for (int panel = 0; panel < view.panel_count(); ++panel) {
      const int count = std::min(kPanelWidth, view.column_count - panel * kPanelWidth);
      for (int row = first_row; row < std::min(first_row + kPanelWidth, view.row_count); ++row) {
        const std::size_t offset = std::size_t{1} * row * view.column_count + panel * kPanelWidth;
        // A constant count compiles to a few moves, a variable one to a call.
        if (count == kPanelWidth) {
          copy(view.get_panel_row(panel, row), offset, kPanelWidth);
        } else {
          copy(view.get_panel_row(panel, row), offset, count);
        }
      }
    }
  }
}

template <class Copy>
void for_each_word(BitsView view, std::uint16_t* words, std::int64_t table_row_count, Copy copy) {
  view.words = words;
  for (int row = 0; row < std::min<std::int64_t>(view.row_count, table_row_count); ++row) {
    for (int panel = 0; panel < view.panel_count(); ++panel)
      copy(view.get_word(panel, row), row, panel);
  }
}

}  // namespace

Matrix::Matrix(Backend& backend, int row_count, int column_count)
    : MatrixView{nullptr, row_count, column_count, get_padded_row_count(row_count)},
      memory_(backend, count_padded_panel_rows(*this) * kPanelWidth) {
  data = memory_.data();
}

Matrix::Matrix(Backend& backend, int row_count, int column_count, const float* row_major,
               float padding)
    : Matrix(backend, row_count, column_count) {
  memory_.fill(backend, [&](float* panels) {
    if (padding != 0) std::fill_n(panels, count_padded_panel_rows(*this) * kPanelWidth, padding);
    for_each_panel_row(*this, panels, [&](float* panel_row, std::size_t offset, int count) {
      __builtin_memcpy(panel_row, row_major + offset, count * sizeof(float));
    });
  });
}

void Matrix::clear(Backend& backend) {
  memory_.upload(backend, std::vector<float>(count_padded_panel_rows(*this) * kPanelWidth));
}

void Matrix::download(Backend& backend, int download_row_count, float* row_major) const {
  memory_.inspect(backend, [&](float* panels) {
    for_each_panel_row(slice_rows(0, download_row_count), panels,
                       [&](const float* panel_row, std::size_t offset, int count) {
                         __builtin_memcpy(row_major + offset, panel_row, count * sizeof(float));
                       });
  });
}

Array Matrix::download(Backend& backend) const {
  Array array(row_count, column_count);
  download(backend, row_count, array.values.data());
  return array;
}

BitMatrix::BitMatrix(Backend& backend, int row_count, int column_count, IndexUsage index_usage,
                     bool is_sparse)
    : BitsView{nullptr, row_count, column_count, get_padded_row_count(row_count), is_sparse},
      memory_(backend, count_padded_panel_rows(*this)) {
  if (index_usage != IndexUsage::kNone)
    row_index_ = backend.allocate(backend.get_row_index_bytes(*this));
  if (index_usage == IndexUsage::kForwardAndGradient) {
    column_index_ = backend.allocate(backend.get_column_index_bytes(*this));
  }
  words = memory_.data();
  row_index = row_index_.get();
  column_index = column_index_.get();
}

void BitMatrix::upload(Backend& backend, const BitTable& table) {
  memory_.fill(backend, [&](std::uint16_t* host) {
    for_each_word(*this, host, table.rows(),
                  [&](auto& word, int row, int panel) { word = table.words(row)[panel]; });
  });
  backend.run_once(IndexBits{*this});
}

void BitMatrix::download(Backend& backend, BitTable& table, std::int64_t first_row) const {
  memory_.inspect(backend, [&](std::uint16_t* host) {
    for_each_word(*this, host, table.rows() - first_row, [&](auto word, int row, int panel) {
      table.words(first_row + row)[panel] = word;
    });
  });
}

DeviceDataset::DeviceDataset(Backend& backend, const BitTable& table)
    : TableView{nullptr, table.rows(), table.words_per_row()},
      memory_(backend.map_host_memory(table.words(0), row_count * words_per_row * sizeof *words)) {
  words = static_cast<const std::uint16_t*>(memory_.get());
}

void Parameter::allocate_moments(Backend& backend) {
  first_moment = Matrix(backend, value.row_count, value.column_count);
  second_moment = Matrix(backend, value.row_count, value.column_count);
}

}  // namespace fabia
