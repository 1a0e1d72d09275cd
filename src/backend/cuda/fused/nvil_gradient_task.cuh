// NVIL's gradients of the recognition logits and of the baseline in a fused training step.
#pragma once

#include "backend/cuda/fused/bernoulli.cuh"
#include "backend/cuda/fused/step_context.cuh"

namespace fabia::cuda::fused {

/// Updates the running statistics with the whole batch, and copies the signals of the rows from
/// `first_row` up to `end_row` to shared memory. Every task of the job gets the same result.
template <int kTileWidth>
FABIA_DEVICE SignalStatistics load_signals(StepContext<kTileWidth>& context,
                                           const NvilGradientJob& job, int first_row, int end_row) {
  SharedScratch<kTileWidth>& scratch = context.scratch;
  const int batch_size = context.launch.batch_size;
  const double* const signals = job.signals;
  SignalStatistics statistics = *job.statistics;
  double sum = 0, square_sum = 0;
  for (int row = threadIdx.x; row < batch_size; row += kBlockThreadCount) {
    sum += signals[row];
    square_sum += signals[row] * signals[row];
  }
  FABIA_NO_UNROLL
  for (int row = first_row + threadIdx.x; row < end_row; row += kBlockThreadCount) {
    scratch.signals[row - first_row] = static_cast<float>(signals[row]);
  }
  const int warp_count = math::min(kBlockWarpCount, get_chunk_count(batch_size));
  if (get_warp() < warp_count) {
    sum = sum_lanes<kWarpSize>(sum), square_sum = sum_lanes<kWarpSize>(square_sum);
    if (get_lane() < 2)
      scratch.signal_moments[get_warp()][get_lane()] = get_lane() ? square_sum : sum;
  }
  __syncthreads();
  sum = square_sum = 0;
  FABIA_NO_UNROLL
  for (int warp = 0; warp < warp_count; ++warp) {
    sum += scratch.signal_moments[warp][0];
    square_sum += scratch.signal_moments[warp][1];
  }
  const float scale = context.launch.inverse_batch_size;
  statistics.update(static_cast<float>(sum) * scale,
                    static_cast<float>(square_sum * batch_size - sum * sum) * scale * scale);
  return statistics;
}

/// The 8 batch rows of a column whose halves are one vector of a `HalfMatrix`.
struct NvilItem {
  __device__ __forceinline__ NvilItem(unsigned index, unsigned column_count)
      : chunk(index / NvilGradientJob::kItemsPerChunk / column_count),
        column(index / NvilGradientJob::kItemsPerChunk % column_count),
        first_row(chunk * kChunkSize + index % NvilGradientJob::kItemsPerChunk * 4) {}

  /// Row `first_row + 16 * half + i` is element i of `vectors[half]`.
  __device__ __forceinline__ void load(Vector4<float> (&vectors)[2], float* at_first_row) const {
    vectors[0] = as_vector<float>(at_first_row);
    vectors[1] = as_vector<float>(at_first_row + 16);
  }

  /// Stores `compute(half, i)` for each row in the batch, and zero in padding.
  template <class Compute>
  __device__ __forceinline__ void store(const HalfMatrix& matrix, int matrix_column, int batch_size,
                                        Compute compute) const {
    Vector4<std::uint32_t> words{};
    FABIA_UNROLL
    for (int index = 0; index < 8; ++index) {
      const int half = index / 4, i = index % 4;
      const float value = first_row + 16 * half + i < batch_size ? compute(half, i) : 0;
      words[i] |= std::uint32_t{to_finite_half(value)} << 16 * half;
    }
    as_vector<std::uint32_t>(&matrix(first_row, matrix_column)) = words;
  }

  int chunk;
  int column;  // the level's units, then the baseline's
  int first_row;
};

template <int kTileWidth>
FABIA_DEVICE void run_nvil_gradient_task(StepContext<kTileWidth>& context,
                                         const NvilGradientJob& job, int task) {
  const LevelGradient& level = job.level;
  const int batch_size = context.launch.batch_size, width = level.width;
  const int column_count = width + job.readout.column_count;
  const int begin = task * job.items_per_task;
  const int end = math::min(begin + job.items_per_task,
                            get_chunk_count(batch_size) * column_count * job.kItemsPerChunk);
  const int first_row = NvilItem(begin, column_count).chunk * kChunkSize;
  const int end_row = (NvilItem(end - 1, column_count).chunk + 1) * kChunkSize;
  const float strength = context.compute_strength(level);

  struct Operands {
    Vector4<float> values[2];  // a unit's logits, or a baseline unit's activations
    std::uint32_t bits;
    float factor;  // a unit's penalty gradient, or a baseline unit's readout
  };
  const auto load = [&](const NvilItem& item) FABIA_LAMBDA {
    Operands operands{};
    if (item.column < width) {
      item.load(operands.values, &level.logits(item.first_row, item.column));
      operands.bits = job.transposed_units.get_word(item.chunk, item.column);
      operands.factor = context.compute_penalty_gradient(level, strength, item.column);
    } else {
      item.load(operands.values, &job.baseline_units(item.first_row, item.column - width));
      operands.factor = job.readout(0, item.column - width);
    }
    return operands;
  };
  int index = begin + threadIdx.x;
  NvilItem item(index, column_count);
  context.barrier.wait();

  Operands operands = index < end ? load(item) : Operands{};
  const SignalStatistics statistics = load_signals(context, job, first_row, end_row);
  if (task == 0 && threadIdx.x == 0) *job.next_statistics = statistics;
  const float scale = statistics.get_scale();
  while (index < end) {
    Vector4<float> signals[2];
    item.load(signals, &context.scratch.signals[item.first_row - first_row]);
    const auto get_signal = [&](int half, int i) FABIA_LAMBDA {
      return (signals[half][i] - statistics.mean) * scale;
    };
    if (item.column < width) {
      const std::uint32_t bits = operands.bits >> item.first_row % kChunkSize;
      item.store(level.logit_gradients, item.column, batch_size, [&](int half, int i) {
        const auto distribution = make_bernoulli(operands.values[half][i]);
        return compute_nvil_gradient(get_signal(half, i),
                                     distribution.residual(bits >> (16 * half + i) & 1),
                                     distribution.on(), distribution.off(), operands.factor);
      });
    } else {
      item.store(job.baseline_gradients, item.column - width, batch_size, [&](int half, int i) {
        return compute_baseline_gradient(get_signal(half, i), operands.factor,
                                         operands.values[half][i]);
      });
      item.store(job.readout_gradients, item.column - width, batch_size,
                 [&](int half, int i) { return get_signal(half, i) * operands.values[half][i]; });
    }
    index += kBlockThreadCount;
    if (index < end) operands = load(item = NvilItem(index, column_count));
  }
  __syncthreads();
}

}  // namespace fabia::cuda::fused
