// The effect of flipping each unit j on the log-probability of its Bernoulli children y:
//
//     s = 1 - 2 h_j      score_j = y . W_j - s log prod_m (off_m + on_m exp(s W_jm))
//
// Each term costs one FMA and one multiplication.
#include "backend/cpu/kernels/flips.hpp"
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/product.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

/// The rows whose unit groups together fill a vector, and so share one cross-lane reduction.
constexpr int kRowsPerVector = kLanes / kUnitsPerGroup;

/// The running products of `kRowsPerVector` rows, one unit per lane: mantissa * 2^exponent.
struct RunningProduct {
  /// Multiplies lane i by all lanes of `factors[i]`.
  FABIA_METHOD void multiply(const Vec (&factors)[kLanes]) {
    Vec mantissas[kLanes];
    IntVec exponents[kLanes];
    FABIA_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      mantissas[lane] = math::mantissa(factors[lane]);
      exponents[lane] = math::exponent(factors[lane]);
    }
    const Vec product = mantissa * reduce_vectors(mantissas, kMultiply);
    mantissa = math::mantissa(product);
    exponent += reduce_vectors(exponents, kAdd) + math::exponent(product);
  }

  Vec mantissa;
  IntVec exponent;
};

/// Sets each unit's product over one row's segment. Bit j of `unit_bits` is h_j.
FABIA_METHOD void multiply_segment(const ExpTables& tables, unsigned unit_bits, const Vec* on,
                                   const Vec* off, Vec* products) {
  const Vec* powers[kUnitsPerGroup];
  FABIA_UNROLL
  for (int unit = 0; unit < kUnitsPerGroup; ++unit) {
    powers[unit] = &tables.powers[0][unit_bits >> unit & 1][unit];
    products[unit] = math::splat<Vec>(1);
  }
  for (int i = 0; i < tables.length; ++i) {
    const std::ptrdiff_t offset = tables.get_offset(i);
    FABIA_UNROLL
    for (int unit = 0; unit < kUnitsPerGroup; ++unit)
      products[unit] *= off[offset] + on[offset] * powers[unit][i * 2 * kUnitsPerGroup];
  }
}

/// Sets `ratios` to the log of the product over one strip, for unit group `tile.panel`.
void compute_log_ratios(const ComputeBernoulliFlipScores& op, const Strip<2> strip, const Tile tile,
                        const MatrixView& ratios) {
  const int first_unit = tile.panel * kUnitsPerGroup;
  const int block_count = ceil_div(tile.row_count, kRowsPerVector);
  const std::uint16_t* const words = &op.units.get_word(first_unit / kPanelWidth, tile.first_row);
  float* const out = &ratios(tile.first_row, first_unit);

  RunningProduct totals[Tile::kMaxRowCount / kRowsPerVector];
  for (int block = 0; block < block_count; ++block) totals[block] = {math::splat<Vec>(1), IntVec{}};
  ExpTables tables;
  for (int begin = strip.begin; begin < strip.end; begin += tables.length) {
    tables.build<true>(op.weights, strip.matrices[0], first_unit, begin, strip.end);
    for (int block = 0; block < block_count; ++block) {
      Vec products[kLanes];
      FABIA_UNROLL
      for (int i = 0; i < kRowsPerVector; ++i) {
        const int row = block * kRowsPerVector + i;  // may be a padding row
        prefetch_for_write(out + row * kPanelWidth);
        multiply_segment(tables, words[row] >> first_unit % kPanelWidth,
                         strip.get_row(0, tile.first_row + row),
                         strip.get_row(1, tile.first_row + row), products + i * kUnitsPerGroup);
      }
      totals[block].multiply(products);
    }
  }
  for (int block = 0; block < block_count; ++block) {
    const Vec logs = math::log(totals[block].mantissa, totals[block].exponent);
    FABIA_UNROLL
    for (int i = 0; i < kRowsPerVector; ++i) {
      __builtin_memcpy(out + (block * kRowsPerVector + i) * kPanelWidth,
                       reinterpret_cast<const float*>(&logs) + i * kUnitsPerGroup,
                       kUnitsPerGroup * sizeof(float));
    }
  }
}

/// scores = y . W - s * (the sum of the strips' log ratios), on one tile.
void combine_scores(const ComputeBernoulliFlipScores& op, const FlipLayout& layout,
                    const Tile tile) {
  Vec* const scores = get_vectors(op.scores, tile.panel, tile.first_row);
  multiply_bits(op.children, layout.get_transposed_weights(op.workspace), tile, PanelRow{}, scores);
  const std::uint16_t* const words = &op.units.get_word(tile.panel, tile.first_row);
  for (int strip = 0; strip < layout.strip_count; ++strip) {
    const Vec* const ratios =
        get_vectors(layout.get_ratios(op.workspace, strip), tile.panel, tile.first_row);
    for (int row = 0; row < tile.row_count; ++row) {
      FABIA_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const Vec ratio = ratios[row * kParts + part];
        scores[row * kParts + part] += to_mask(words[row], part) ? ratio : -ratio;
      }
    }
  }
}

}  // namespace

void submit(StageRunner& runner, const ComputeBernoulliFlipScores& op) {
  submit_flip_stages<compute_log_ratios, combine_scores>(runner, op, {op.on, op.off});
}

}  // namespace fabia::cpu::FABIA_ISA
