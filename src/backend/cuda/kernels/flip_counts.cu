// The effect of flipping each unit j on the log-probability of a document's word counts y:
//
//     s = 1 - 2 h_j      score_j = y . W_j - s length log sum_m p_m exp(s W_jm)
#include "backend/cuda/kernels/flips.cuh"

namespace fabia::cuda {
namespace {

struct MultinomialFlipBody {
  FABIA_DEVICE void run(const ComputeMultinomialFlipScores& op, int block) {
    const FlipTile flip_tile(op.units, block);
    float ratios[4][4] = {};
    for (int column = 4 * get_thread_column(); column < op.weights.column_count;
         column += 4 * kPanelWidth) {
      Float4 weights[4];
      FABIA_UNROLL
      for (int unit = 0; unit < 4; ++unit)
        weights[unit] = load_float4(op.weights, flip_tile.first_unit + unit, column);
      const ExpTable<true> powers(weights);
      FABIA_UNROLL
      for (int row = 0; row < 4; ++row) {
        const Float4 probabilities =
            load_float4(op.probabilities, flip_tile.first_row + row, column);
        FABIA_UNROLL
        for (int i = 0; i < 16; ++i) {
          ratios[row][i / 4] +=
              probabilities.values[i % 4] * powers(flip_tile.is_on(row, i / 4), i / 4, i % 4);
        }
      }
    }

    const float ratio = flip_tile.reduce_result(ratios);
    const int row = flip_tile.get_result_row(), unit = flip_tile.get_result_unit();
    if (row >= op.units.row_count) return;
    const float linear = multiply_entries(op.counts.get_batch().get_row_entries(row),
                                          [&](int word) { return op.weights(unit, word); });
    const bool is_on = op.units.get_word(unit / kPanelWidth, row) >> unit % kPanelWidth & 1;
    op.scores(row, unit) =
        compute_multinomial_flip_score(linear, ratio, is_on, op.counts.get_batch().lengths[row]);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ComputeMultinomialFlipScores& op) {
  enqueue_kernel<MultinomialFlipBody>(
      plan, op, Tile<>::count_tiles(op.units.row_count, op.units.panel_count()));
}

}  // namespace fabia::cuda
