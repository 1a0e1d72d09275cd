// The effect of flipping each unit j on the log-probability of a document's word counts y:
//
//     s = 1 - 2 h_j      score_j = y . W_j - s length log sum_m p_m exp(s W_jm)
//
// Each term costs one FMA, half as much as two matrix products would.
#include "backend/cpu/kernels/counts.hpp"
#include "backend/cpu/kernels/flips.hpp"
#include "backend/cpu/kernels/kernels.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

/// Adds each unit's sum over one row's segment to its lane of `total`. Bit j of `unit_bits` is h_j.
FABIA_METHOD void add_segment(const ExpTables& tables, unsigned unit_bits, const Vec* probabilities,
                              Vec& total) {
  const Vec* powers[kUnitsPerGroup];
  Vec sums[kLanes] = {};
  FABIA_UNROLL
  for (int unit = 0; unit < kUnitsPerGroup; ++unit)
    powers[unit] = &tables.powers[0][unit_bits >> unit & 1][unit];
  for (int i = 0; i < tables.length; ++i) {
    const Vec probability = probabilities[tables.get_offset(i)];
    FABIA_UNROLL
    for (int unit = 0; unit < kUnitsPerGroup; ++unit)
      sums[unit] += probability * powers[unit][i * 2 * kUnitsPerGroup];
  }
  total += reduce_vectors(sums, kAdd);
}

/// Sets `ratios` to the sum over one strip, for unit group `tile.panel`.
void compute_ratios(const ComputeMultinomialFlipScores& op, const Strip<1> strip, const Tile tile,
                    const MatrixView& ratios) {
  const int first_unit = tile.panel * kUnitsPerGroup;
  const std::uint16_t* const words = &op.units.get_word(first_unit / kPanelWidth, tile.first_row);
  Vec totals[Tile::kMaxRowCount];
  for (int row = 0; row < tile.row_count; ++row) totals[row] = Vec{};
  ExpTables tables;
  for (int begin = strip.begin; begin < strip.end; begin += tables.length) {
    tables.build<false>(op.weights, strip.matrices[0], first_unit, begin, strip.end);
    for (int row = 0; row < tile.row_count; ++row) {
      add_segment(tables, words[row] >> first_unit % kPanelWidth,
                  strip.get_row(0, tile.first_row + row), totals[row]);
    }
  }
  float* const out = &ratios(tile.first_row, first_unit);
  for (int row = 0; row < tile.row_count; ++row)
    __builtin_memcpy(out + row * kPanelWidth, &totals[row], kUnitsPerGroup * sizeof(float));
}

void combine_scores(const ComputeMultinomialFlipScores& op, const FlipLayout& layout,
                    const Tile tile) {
  const CountBatch batch = op.counts.get_batch();
  const Vec* const weights = get_vectors(layout.get_transposed_weights(op.workspace), tile.panel);
  for (int row = tile.first_row; row < tile.first_row + tile.row_count; ++row) {
    const PanelRow linear = multiply_entries(batch.get_row_entries(row), weights);
    for (int part = 0; part < kParts; ++part) {
      Vec ratio = {};
      for (int strip = 0; strip < layout.strip_count; ++strip)
        ratio += get_vectors(layout.get_ratios(op.workspace, strip), tile.panel, row)[part];
      get_vectors(op.scores, tile.panel, row)[part] = compute_multinomial_flip_score(
          linear[part], ratio, to_mask(op.units.get_word(tile.panel, row), part),
          batch.lengths[row]);
    }
  }
}

}  // namespace

void submit(StageRunner& runner, const ComputeMultinomialFlipScores& op) {
  submit_flip_stages<compute_ratios, combine_scores>(runner, op, {op.probabilities});
}

}  // namespace fabia::cpu::FABIA_ISA
