// The entry point and block-wide helpers of the operators' kernels. A block is 16 x 16 threads,
// which cover 16 rows of one panel.
#pragma once

#include "backend/cuda/kernels/kernels.hpp"
#include "backend/cuda/kernels/warp.cuh"

namespace fabia::cuda {

inline constexpr int kWarpsPerBlock = kThreadsPerBlock / kWarpSize;
static_assert(kThreadsPerBlock == kPanelWidth * kPanelWidth);

FABIA_DEVICE int get_thread_row() { return threadIdx.x / kPanelWidth; }
FABIA_DEVICE int get_thread_column() { return threadIdx.x % kPanelWidth; }

/// The blocks that must fit one multiprocessor. With 0 the compiler chooses, and may spill.
template <class Body>
inline constexpr int kMinResidentBlocks = 0;

/// Runs `Body::run(op, block)`, where `block` is relative to the operator's first block.
template <class Body, class Operator>
static __global__ void __launch_bounds__(kThreadsPerBlock, kMinResidentBlocks<Body>)
    run_operators(const __grid_constant__ KernelArguments arguments) {
  const int block = blockIdx.x;
  int index = 0;
  while (block >= arguments.end_blocks[index]) ++index;
  Body::run(*reinterpret_cast<const Operator*>(arguments.operators[index]),
            index ? block - arguments.end_blocks[index - 1] : block);
}

template <class Body, class Operator>
static void enqueue_kernel(LaunchPlan& plan, const Operator& op, int block_count) {
  plan.add(run_operators<Body, Operator>, op, block_count, op.get_access());
}

/// One block's part of a matrix. Adjacent blocks share a panel, and so its weights in cache.
template <int kRowCount = kPanelWidth>
struct Tile {
  static int count_tiles(int row_count, int panel_count) {
    return ceil_div(row_count, kRowCount) * panel_count;
  }
  __device__ Tile(int block, int row_count)
      : panel(block / ceil_div(row_count, kRowCount)),
        first_row(block % ceil_div(row_count, kRowCount) * kRowCount) {}

  int panel;
  int first_row;
};

/// The sum over this thread's column of the block. The whole block must call it.
template <class T>
FABIA_DEVICE T sum_block_column(T value) {
  __shared__ T values[kThreadsPerBlock];
  __syncthreads();  // an earlier call may still be reading `values`
  values[threadIdx.x] = value;
  __syncthreads();
  T sum = 0;
  FABIA_UNROLL
  for (int row = 0; row < kPanelWidth; ++row)
    sum += values[row * kPanelWidth + get_thread_column()];
  return sum;
}

template <class T>
FABIA_DEVICE T sum_block(T value) {
  return sum_lanes<kPanelWidth>(sum_block_column(value));
}

/// The sum of `get_term(i)` for i = begin, begin + stride, ... below `end`. Terms are evaluated
/// eight at a time, so that their loads overlap.
template <class GetTerm>
FABIA_DEVICE auto sum_terms(int begin, int end, int stride, GetTerm get_term) {
  constexpr int kUnrollCount = 8;
  decltype(get_term(0)) sum = 0;
  for (; begin < end; begin += kUnrollCount * stride) {
    decltype(sum) terms[kUnrollCount];
    FABIA_UNROLL
    for (int i = 0; i < kUnrollCount; ++i)
      terms[i] = get_term(math::min(begin + i * stride, end - 1));
    FABIA_UNROLL
    for (int i = 0; i < kUnrollCount; ++i) sum += begin + i * stride < end ? terms[i] : 0;
  }
  return sum;
}

/// The sum of `entry.value * get_factor(entry.index)` over `entries`.
template <class GetFactor>
FABIA_DEVICE float multiply_entries(const SparseEntryRange entries, GetFactor get_factor) {
  return sum_terms(0, static_cast<int>(entries.end() - entries.begin()), 1, [&](int i) {
    return entries.begin()[i].value * get_factor(entries.begin()[i].index);
  });
}

/// The sum of `get_term(row)` over rows, for this thread's column. The whole block must call it.
template <class GetTerm>
FABIA_DEVICE float sum_rows(int row_count, GetTerm get_term) {
  return sum_block_column(sum_terms(get_thread_row(), row_count, kPanelWidth, get_term));
}

/// This thread's element in a row of a panel.
FABIA_DEVICE float& get_element(const MatrixView& matrix, int panel, int row) {
  return matrix.get_panel_row(panel, row)[get_thread_column()];
}

FABIA_DEVICE float compute_column_sum(const MatrixView& matrix, int panel) {
  return sum_rows(matrix.row_count, [&](int row) { return get_element(matrix, panel, row); });
}

/// Stores the sum of a row's `term`s, unless `partial_sums` is empty. The whole warp must call it.
FABIA_DEVICE void store_partial_sum(const MatrixView& partial_sums, int panel, int row,
                                    float term) {
  if (!partial_sums) return;
  const float sum = sum_lanes<kPanelWidth>(term);
  if (get_thread_column() == 0 && row < partial_sums.column_count) partial_sums(panel, row) = sum;
}

FABIA_DEVICE void apply_adam(const OptimizerState* optimizer_state, float gradient,
                             const ParameterView& parameter, int panel, int row,
                             float min_value = -__builtin_inff()) {
  // All loads precede all stores, since the compiler must assume that they alias.
  const Adam adam = optimizer_state->adam;
  float value = get_element(parameter.value, panel, row);
  float first_moment = get_element(parameter.first_moment, panel, row);
  float second_moment = get_element(parameter.second_moment, panel, row);
  adam.update(gradient, value, first_moment, second_moment);
  get_element(parameter.value, panel, row) = math::max(min_value, value);
  get_element(parameter.first_moment, panel, row) = first_moment;
  get_element(parameter.second_moment, panel, row) = second_moment;
}

}  // namespace fabia::cuda
