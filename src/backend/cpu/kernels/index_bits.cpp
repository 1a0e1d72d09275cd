// Builds the indexes of cpu/index.hpp. Four rows of a panel of bits are one 64-bit word, so the
// nibble indexes are built a quad at a time.
#include "backend/cpu/kernels/index_bits.hpp"

#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

constexpr std::uint64_t kOnePerWord = 0x0001000100010001;
constexpr int kNibblesPerPanel = kPanelWidth / kQuadRowCount;
constexpr int kBlockRowCount = ListLayout::kBlockRowCount;

FABIA_METHOD std::uint64_t load_quad(const BitsView& bits, int panel, int quad) {
  std::uint64_t words;
  __builtin_memcpy(&words, &bits.get_word(panel, quad * kQuadRowCount), sizeof words);
  return words;
}

FABIA_METHOD std::uint64_t swap_bits(std::uint64_t x, std::uint64_t mask, int distance) {
  const std::uint64_t differing = (x ^ x >> distance) & mask;
  return x ^ differing ^ differing << distance;
}

/// Transposes each of the four 4x4 bit blocks of a quad.
FABIA_METHOD std::uint64_t transpose_bit_blocks(std::uint64_t words) {
  return swap_bits(swap_bits(words, 0x0000aaaa0000aaaa, 15), 0x00000000cccccccc, 30);
}

/// Appends the low nibbles of four words unless all are zero. Branch-free.
FABIA_METHOD void append_nibbles(QuadLookups& lookups, std::uint64_t& count, std::uint64_t words,
                                 int nibble) {
  const std::uint64_t subsets = words & 15 * kOnePerWord;
  const std::uint64_t offsets = (subsets + 16 * nibble * kOnePerWord) * kPanelRowBytes;
  __builtin_memcpy(lookups.offsets[count], &offsets, sizeof offsets);
  count += subsets != 0;
}

void prefetch_lookups(const NibbleLayout& layout, void* index, int table, int first_quad,
                      int end_quad) {
  if (table == layout.table_count) return;
  prefetch_for_write(&layout.get_lookups(index, table, first_quad),
                     (end_quad - first_quad) * sizeof(QuadLookups));
}

void index_row_quads(const BitsView bits, int first_quad, int end_quad) {
  const NibbleLayout layout = NibbleLayout::for_row_index(bits);
  prefetch_lookups(layout, bits.row_index, 0, first_quad, end_quad);
  for (int table = 0; table < layout.table_count; ++table) {
    prefetch_lookups(layout, bits.row_index, table + 1, first_quad, end_quad);
    for (int quad = first_quad; quad < end_quad; ++quad) {
      QuadLookups& lookups = layout.get_lookups(bits.row_index, table, quad);
      std::uint64_t count = 0;
      for (int i = 0; i < layout.get_nibble_count(table); ++i) {
        const unsigned nibble = layout.get_first_nibble(table) + i;
        const std::uint64_t words = load_quad(bits, nibble / kNibblesPerPanel, quad);
        append_nibbles(lookups, count, words >> nibble % kNibblesPerPanel * kQuadRowCount, i);
      }
      lookups.count = count;
    }
  }
}

void index_column_panels(const BitsView bits, int first_panel, int end_panel) {
  const NibbleLayout layout = NibbleLayout::for_column_index(bits);
  const int first_quad = first_panel * kNibblesPerPanel, end_quad = end_panel * kNibblesPerPanel;
  for (int table = 0; table < layout.table_count; ++table) {
    prefetch_lookups(layout, bits.column_index, table, first_quad, end_quad);
    for (int panel = first_panel; panel < end_panel; ++panel) {
      QuadLookups* const lookups =
          &layout.get_lookups(bits.column_index, table, panel * kNibblesPerPanel);
      std::uint64_t counts[kNibblesPerPanel] = {};
      for (int i = 0; i < layout.get_nibble_count(table); ++i) {
        const std::uint64_t words =
            transpose_bit_blocks(load_quad(bits, panel, layout.get_first_nibble(table) + i));
        FABIA_UNROLL
        for (int quad = 0; quad < kNibblesPerPanel; ++quad)
          append_nibbles(lookups[quad], counts[quad], words >> quad * kQuadRowCount, i);
      }
      for (int quad = 0; quad < kNibblesPerPanel; ++quad) lookups[quad].count = counts[quad];
    }
  }
}

/// For each byte, the offsets of the panel rows that its set bits select. Copying all eight and
/// advancing by the count is branch-free.
struct ByteOffsetTable {
  constexpr ByteOffsetTable() {
    for (int byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) {
        if (byte >> bit & 1) offsets[byte][counts[byte]++] = bit * kPanelRowBytes;
      }
    }
  }

  alignas(32) std::uint32_t offsets[256][8] = {};
  std::uint8_t counts[256] = {};
};
constexpr ByteOffsetTable kByteOffsets;

/// Returns the end of the list.
FABIA_METHOD std::uint32_t* write_row_list(const std::uint16_t* words, std::ptrdiff_t word_stride,
                                           int column_count, std::uint32_t* list) {
  using Offsets = std::uint32_t __attribute__((vector_size(32)));

  std::uint32_t* end = list + 1;
  Offsets base = {};
  for (int panel = 0; panel < ceil_div(column_count, kPanelWidth); ++panel) {
    const unsigned word = words[panel * word_stride];
    prefetch_for_write(end + 16 * kPanelWidth);
    FABIA_UNROLL
    for (int half = 0; half < 2; ++half, base += 8 * kPanelRowBytes) {
      const unsigned byte = word >> 8 * half & 255;
      const Offsets offsets = base + *reinterpret_cast<const Offsets*>(kByteOffsets.offsets[byte]);
      __builtin_memcpy(end, &offsets, sizeof offsets);
      end += kByteOffsets.counts[byte];
    }
  }
  list[0] = ceil_div<int>(end - (list + 1), kQuadRowCount) * kQuadRowCount;
  for (int i = 0; i < kQuadRowCount; ++i) end[i] = column_count * kPanelRowBytes;
  return list + 1 + list[0];
}

void index_row_block(const BitsView& bits, int first_row) {
  if (!bits.is_sparse) {
    const int end_row = math::min(first_row + kBlockRowCount, bits.row_count);
    return index_row_quads(bits, first_row / kQuadRowCount, ceil_div(end_row, kQuadRowCount));
  }
  const std::uint16_t* rows[kBlockRowCount];
  for (int i = 0; i < kBlockRowCount; ++i) rows[i] = &bits.get_word(0, first_row + i);
  write_list_block(bits, first_row, rows, bits.stride);
}

}  // namespace

void write_list_block(const BitsView& bits, int first_row, const std::uint16_t* const* rows,
                      std::ptrdiff_t word_stride) {
  std::uint32_t* list = ListLayout(bits).get_block(bits.row_index, first_row);
  prefetch_for_write(list, 16 * kPanelRowBytes);
  for (int i = 0; i < math::min(kBlockRowCount, bits.row_count - first_row); ++i)
    list = write_row_list(rows[i], word_stride, bits.column_count, list);
}

void submit_column_index(StageRunner& runner, const BitsView& bits) {
  constexpr int kPanelsPerTask = 2;
  if (!bits.column_index) return;
  const int panel_count = bits.panel_count();
  runner.submit({.reads = {bits.words}, .writes = {bits.column_index}},
                ceil_div(panel_count, kPanelsPerTask), estimate_index_cycles(bits), [=](int task) {
                  index_column_panels(bits, task * kPanelsPerTask,
                                      math::min((task + 1) * kPanelsPerTask, panel_count));
                });
}

void submit(StageRunner& runner, const IndexBits& op) {
  const BitsView bits = op.bits;
  if (!bits.row_index) return;
  runner.submit({.reads = {bits.words}, .writes = {bits.row_index}},
                ceil_div(bits.row_count, kBlockRowCount), estimate_index_cycles(bits),
                [=](int task) { index_row_block(bits, task * kBlockRowCount); });
  submit_column_index(runner, bits);
}

}  // namespace fabia::cpu::FABIA_ISA
