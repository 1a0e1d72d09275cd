// The forward layers of a fused training step.
#pragma once

#include "backend/cuda/fused/bernoulli.cuh"
#include "backend/cuda/fused/task_tile.cuh"

namespace fabia::cuda::fused {

/// What a warp's epilogue gives for one batch row.
struct RowResult {
  float sum = 0;  // log p, -log q, or minus the baseline's prediction
  std::uint32_t bits = 0;
};

/// Lane j loads these for column j of the tile before the product, which hides their latency.
struct ColumnOperands {
  float bias = 0;
  std::uint32_t unit_id = 0;
  float readout = 0;
};

FABIA_DEVICE void store_flip_operands(const FlipOperands& flips, int row, int column,
                                      const math::Bernoulli<float>& distribution, bool value) {
  if (!flips.likelihoods) return;
  // The lower bound keeps the logarithm of a flip's divisor finite.
  flips.likelihoods(row, column) = fmaxf(value ? distribution.on() : distribution.off(), 1e-37f);
  flips.residuals(row, column) = distribution.residual(value);
}

/// Adds the warp's sums of `on` and of `off` to `sums[0]` and `sums[1]`, one in each half-warp.
FABIA_DEVICE void accumulate_activations(double* sums, float on, float off) {
  const bool is_upper = get_lane() >= kWarpSize / 2;
  const float other = __shfl_xor_sync(kFullWarpMask, is_upper ? on : off, kWarpSize / 2);
  const float sum = sum_lanes<kWarpSize / 2>((is_upper ? off : on) + other);
  if (get_lane() % (kWarpSize / 2) == 0)
    add_atomically(sums + is_upper, quantize_probability_sum(sum));
}

/// Calls `visit(tile_column, column, logit)` for this lane's row.
template <int kTileWidth, class Visit>
FABIA_DEVICE void for_each_logit(const TaskTile<kTileWidth>& tile,
                                 const SharedScratch<kTileWidth>& scratch, float bias,
                                 Visit visit) {
  FABIA_NO_UNROLL
  for (int index = tile.begin; index < tile.end; ++index) {
    visit(index, tile.first_column + index,
          tile.get_sum(scratch, index) + __shfl_sync(kFullWarpMask, bias, index));
  }
}

template <int kTileWidth>
FABIA_DEVICE RowResult sample_units(const LayerJob& shared_job, const TaskTile<kTileWidth>& tile,
                                    const SharedScratch<kTileWidth>& scratch,
                                    ColumnOperands operands, random::Key key) {
  const LayerJob job = shared_job;  // stores cannot alias a copy in registers
  const int row = tile.get_row();
  const bool is_in_batch = row < job.product.row_count;
  NegativeLogProbability total;
  std::uint32_t bits = 0;
  for_each_logit(tile, scratch, operands.bias, [&](int index, int column, float logit) {
    const auto distribution = make_bernoulli(logit);
    const std::uint32_t unit_id = __shfl_sync(kFullWarpMask, operands.unit_id, index);
    const bool value =
        is_in_batch & distribution.sample(random::uniform<float>(key, job.level, unit_id));
    total.add(distribution, value);
    bits |= std::uint32_t{value} << index;
    job.logits(row, column) = logit;
    store_flip_operands(job.flips, row, column, distribution, value);
    const std::uint32_t column_bits = __ballot_sync(kFullWarpMask, value);
    if (get_lane() == 0) job.transposed_units.get_word(row / kChunkSize, column) = column_bits;
    accumulate_activations(job.activation_sums + 2 * column, is_in_batch ? distribution.on() : 0,
                           is_in_batch ? distribution.off() : 0);
  });
  return {total.get(), bits};
}

template <int kTileWidth>
FABIA_DEVICE RowResult score_units(const LayerJob& shared_job, const TaskTile<kTileWidth>& tile,
                                   const SharedScratch<kTileWidth>& scratch, float bias,
                                   std::uint32_t bits) {
  const LayerJob job = shared_job;
  const int row = tile.get_row();
  NegativeLogProbability total;
  for_each_logit(tile, scratch, bias, [&](int index, int column, float logit) {
    const auto distribution = make_bernoulli(logit);
    const bool value = bits >> index & 1;
    total.add(distribution, value);
    if (row < job.product.row_count) {
      job.residuals(row, column) = to_half(distribution.residual(value));
    }
    if (job.logits) job.logits(row, column) = logit;
    store_flip_operands(job.flips, row, column, distribution, value);
  });
  return {-total.get()};
}

template <int kTileWidth>
FABIA_DEVICE RowResult predict_baseline(const LayerJob& job, const TaskTile<kTileWidth>& tile,
                                        const SharedScratch<kTileWidth>& scratch,
                                        ColumnOperands operands) {
  const FloatMatrix units = job.logits;
  float prediction = 0;
  for_each_logit(tile, scratch, operands.bias, [&](int index, int column, float logit) {
    const float unit = math::tanh(logit, make_bernoulli(2 * logit).odds);
    units(tile.get_row(), column) = unit;
    prediction += unit * __shfl_sync(kFullWarpMask, operands.readout, index);
  });
  return {-prediction};
}

/// Combines the results of the tile's warps in its first warp. The whole block must call it.
/// A split task is its block's only task in the phase, so the grid barrier protects the scratch.
template <int kTileWidth>
FABIA_DEVICE RowResult combine_rows(const TaskTile<kTileWidth>& tile,
                                    SharedScratch<kTileWidth>& scratch, RowResult result) {
  scratch.row_sums[get_warp()][get_lane()] = result.sum;
  scratch.row_bits[get_warp()][get_lane()] = result.bits;
  tile.synchronize();
  if (tile.split_index > 0) return {};
  for (int part = 1; part < tile.split_count; ++part) {
    result.sum += scratch.row_sums[get_warp() + part][get_lane()];
    result.bits |= scratch.row_bits[get_warp() + part][get_lane()];
  }
  return result;
}

template <int kTileWidth>
FABIA_DEVICE void run_layer_task(StepContext<kTileWidth>& context, const Job& header, int task) {
  using Epilogue = LayerJob::Epilogue;
  const LayerJob& job = header.layer;
  const Epilogue epilogue = job.epilogue;
  Product product = job.product;
  product.bits = product.bits.select_step(context.step_index);
  const TaskTile<kTileWidth> tile(product, header.split_count, task);
  const int row = tile.get_row(), column = tile.first_column + get_lane();
  const int padded_batch_size = pad_to_chunks(product.row_count);
  const int chunk = tile.first_column / kChunkSize, first_bit = tile.first_column % kChunkSize;
  context.barrier.wait();

  ColumnOperands operands;
  if (column < product.column_count) {
    operands.bias = job.bias(0, column);
    if (epilogue == Epilogue::kSample) operands.unit_id = job.unit_ids[column];
    if (epilogue == Epilogue::kBaseline) operands.readout = job.readout(0, column);
  }
  std::uint64_t row_operand = 0;  // the key to sample with, or the bits to score
  if (epilogue == Epilogue::kSample) {
    row_operand = context.launch.keys[context.step_index * padded_batch_size + row];
  } else if (epilogue == Epilogue::kScore && tile.is_active) {
    row_operand = job.units.select_step(context.step_index).get_word(chunk, row);
  }
  SharedScratch<kTileWidth>& scratch = context.scratch;
  tile.template multiply<UnitAxis::kDepth>(product, scratch);

  const RowResult result = combine_rows(
      tile, scratch,
      epilogue == Epilogue::kSample ? sample_units(job, tile, scratch, operands, row_operand)
      : epilogue == Epilogue::kScore
          ? score_units(job, tile, scratch, operands.bias, row_operand >> first_bit)
          : predict_baseline(job, tile, scratch, operands));
  if (tile.split_index > 0 || !tile.is_active || row >= product.row_count) return;
  if (epilogue == Epilogue::kSample) {
    using TileBits = std::conditional_t<kTileWidth == 16, std::uint16_t, std::uint32_t>;
    reinterpret_cast<TileBits*>(&job.units.get_word(chunk, row))[first_bit / kTileWidth] =
        static_cast<TileBits>(result.bits);
  }
  const double sum = quantize_log_probability(result.sum);
  if (epilogue != Epilogue::kBaseline) scratch.bound_sums[threadIdx.x] += sum;
  FABIA_NO_UNROLL
  for (int level = 0; level < job.signal_count; ++level) {
    add_atomically(job.signals + level * padded_batch_size + row, sum);
  }
}

}  // namespace fabia::cuda::fused
