// The parts of `IndexBits`, for kernels that can build an index earlier than it does.
#pragma once

#include "backend/cpu/index.hpp"
#include "backend/cpu/stage_runner.hpp"

namespace fabia::cpu::FABIA_ISA {

/// Fills the block of `bits.row_index` that starts at `first_row`, for sparse `bits`. The words of
/// the block's row i start at `rows[i]`, `word_stride` apart.
void write_list_block(const BitsView& bits, int first_row, const std::uint16_t* const* rows,
                      std::ptrdiff_t word_stride);

/// Does nothing unless `bits` has a column index.
void submit_column_index(StageRunner& runner, const BitsView& bits);

FABIA_INLINE double estimate_index_cycles(const BitsView& bits) {
  return 6.0 * bits.row_count * bits.panel_count();
}

}  // namespace fabia::cpu::FABIA_ISA
