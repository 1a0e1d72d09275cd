// The effect of flipping each unit j on the log-probability of its Bernoulli children y:
//
//     s = 1 - 2 h_j      score_j = y . W_j - s log prod_m (off_m + on_m exp(s W_jm))
#include "backend/cuda/kernels/flips.cuh"

namespace fabia::cuda {
namespace {

struct BernoulliFlipBody {
  /// Adds the terms of four columns. `kSharesLog` requires that their product cannot overflow.
  template <bool kSharesLog>
  FABIA_DEVICE void add_columns(const ComputeBernoulliFlipScores& op, const FlipTile& flip_tile,
                                int column, const Float4 (&weights)[4], float (&scores)[4][4]) {
    const ExpTable<!kSharesLog> powers(weights);
    FABIA_UNROLL
    for (int row = 0; row < 4; ++row) {
      const Float4 on = load_float4(op.on, flip_tile.first_row + row, column);
      const Float4 off = load_float4(op.off, flip_tile.first_row + row, column);
      const unsigned child_bits =
          op.children.get_word(column / kPanelWidth, flip_tile.first_row + row) >>
          column % kPanelWidth;
      FABIA_UNROLL
      for (int unit = 0; unit < 4; ++unit) {
        const bool is_on = flip_tile.is_on(row, unit);
        float product = 1, log2_ratio = 0, linear = 0;
        FABIA_UNROLL
        for (int i = 0; i < 4; ++i) {
          const float factor = off.values[i] + on.values[i] * powers(is_on, unit, i);
          if (kSharesLog) {
            product *= factor;
          } else {
            log2_ratio += __log2f(factor);
          }
          if (child_bits >> i & 1) linear += weights[unit].values[i];
        }
        if (kSharesLog) log2_ratio = __log2f(product);
        scores[row][unit] += linear + (is_on ? math::kLn2 : -math::kLn2) * log2_ratio;
      }
    }
  }

  FABIA_DEVICE void run(const ComputeBernoulliFlipScores& op, int block) {
    const FlipTile flip_tile(op.units, block);
    float scores[4][4] = {};
    for (int column = 4 * get_thread_column(); column < op.weights.column_count;
         column += 4 * kPanelWidth) {
      Float4 weights[4];
      float max_magnitude = 0;
      FABIA_UNROLL
      for (int unit = 0; unit < 4; ++unit) {
        weights[unit] = load_float4(op.weights, flip_tile.first_unit + unit, column);
        FABIA_UNROLL
        for (int i = 0; i < 4; ++i)
          max_magnitude = math::max(max_magnitude, math::abs(weights[unit].values[i]));
      }
      if (max_magnitude <= math::kMaxExponent / 4) {
        add_columns<true>(op, flip_tile, column, weights, scores);
      } else {
        add_columns<false>(op, flip_tile, column, weights, scores);
      }
    }
    const float score = flip_tile.reduce_result(scores);
    if (flip_tile.get_result_row() < op.units.row_count)
      op.scores(flip_tile.get_result_row(), flip_tile.get_result_unit()) = score;
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ComputeBernoulliFlipScores& op) {
  enqueue_kernel<BernoulliFlipBody>(
      plan, op, Tile<>::count_tiles(op.units.row_count, op.units.panel_count()));
}

}  // namespace fabia::cuda
