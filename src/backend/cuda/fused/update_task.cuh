// Weight gradients and Adam in a fused training step.
//
// A block runs the same update tasks in every step, so it keeps their weights and moments to itself
// during a launch, and publishes only what the next step reads.
#pragma once

#include "backend/cuda/fused/task_tile.cuh"

namespace fabia::cuda::fused {

/// One thread's cells of an update task: one input row, or the bias, in a few columns.
template <int kTileWidth>
class UpdateTask {
 public:
  /// `state` holds `job.task_state_size` floats.
  __device__ __forceinline__ UpdateTask(const Job& job, int task, float* state)
      : job_(job.update),
        tile_(job_.product, job.split_count, task),
        state_(state + threadIdx.x),
        input_count_(job_.product.row_count - 1) {}

  /// Reads the parameters at the start of a launch.
  __device__ __forceinline__ void load() const {
    const int row = tile_.get_row();
    if (tile_.first_column == 0 && tile_.split_index == 0 && row <= input_count_) {
      job_.product.offsets(row, 0) = to_half(row == input_count_ ? 1 : -job_.center[row]);
    }
    const Outputs outputs = get_outputs();
    for_each_parameter([&](const ParameterView& parameter, int parameter_row, int column,
                           float* cell) {
      const float value = parameter.value(parameter_row, column);
      const float first_moment = parameter.first_moment(parameter_row, column);
      const float second_moment = parameter.second_moment(parameter_row, column);
      cell[kValue] = value, cell[kFirstMoment] = first_moment, cell[kSecondMoment] = second_moment;
      publish(outputs, column, value);
    });
    // Patches of flips extend past the last input, and take reciprocals of what they read there.
    if (!outputs.exp_weights || row < input_count_) return;
    FABIA_NO_UNROLL
    for (int index = tile_.begin; index < tile_.end; ++index) {
      outputs.exp_weights(row, tile_.first_column + index) = 1;
    }
  }

  /// Writes the parameters at the end of a launch.
  __device__ __forceinline__ void store() const {
    for_each_parameter(
        [&](const ParameterView& parameter, int parameter_row, int column, float* cell) {
          parameter.value(parameter_row, column) = cell[kValue];
          parameter.first_moment(parameter_row, column) = cell[kFirstMoment];
          parameter.second_moment(parameter_row, column) = cell[kSecondMoment];
        });
  }

  /// The whole block must call it.
  __device__ __forceinline__ void run(StepContext<kTileWidth>& context) const {
    Product product = job_.product;
    product.bits = product.bits.select_step(context.step_index);
    const Adam adam = context.launch.adam[context.step_index];
    context.barrier.wait();
    tile_.template multiply<UnitAxis::kRow>(product, context.scratch);

    const Outputs outputs = get_outputs();
    const WeightPrior prior = tile_.get_row() < input_count_ ? job_.prior : WeightPrior{};
    for_each_cell([&](int index, float* cell) {
      float value = cell[kValue], first_moment = cell[kFirstMoment];
      float second_moment = cell[kSecondMoment];
      adam.update(tile_.get_sum(context.scratch, index) - prior.compute_penalty_gradient(value),
                  value, first_moment, second_moment);
      cell[kValue] = value, cell[kFirstMoment] = first_moment, cell[kSecondMoment] = second_moment;
      publish(outputs, tile_.first_column + index, value);
    });
    tile_.synchronize();
  }

 private:
  static constexpr int kValue = 0;
  static constexpr int kFirstMoment = kBlockThreadCount;
  static constexpr int kSecondMoment = 2 * kBlockThreadCount;
  static constexpr int kCellStride = 3 * kBlockThreadCount;

  struct Outputs {
    HalfMatrix half_weights;
    FloatMatrix exp_weights;
    MatrixView bias;
  };

  __device__ __forceinline__ Outputs get_outputs() const {
    return {job_.half_weights, job_.exp_weights, job_.bias.value};
  }

  __device__ __forceinline__ void publish(const Outputs& outputs, int column, float value) const {
    const int row = tile_.get_row();
    if (row == input_count_) {
      outputs.bias(0, column) = value;
      return;
    }
    outputs.half_weights(row, column) = to_half(value);
    if (!outputs.exp_weights) return;
    outputs.exp_weights(row, column) =
        __expf(fmaxf(-math::kMaxExponent, fminf(value, math::kMaxExponent)));
  }

  /// Calls `visit(tile_column, cell)`.
  template <class Visit>
  __device__ __forceinline__ void for_each_cell(Visit visit) const {
    if (tile_.get_row() > input_count_) return;
    float* cell = state_;
    FABIA_NO_UNROLL
    for (int index = tile_.begin; index < tile_.end; ++index, cell += kCellStride)
      visit(index, cell);
  }

  /// Calls `visit(parameter, parameter_row, column, cell)`.
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(Visit visit) const {
    const bool is_bias = tile_.get_row() == input_count_;
    const ParameterView parameter = is_bias ? job_.bias : job_.weights;
    for_each_cell([&](int index, float* cell) {
      visit(parameter, is_bias ? 0 : tile_.get_row(), tile_.first_column + index, cell);
    });
  }

  const UpdateJob& job_;
  TaskTile<kTileWidth> tile_;
  float* state_;
  int input_count_;
};

template <int kTileWidth>
FABIA_DEVICE void finish_level(StepContext<kTileWidth>& context, const FinishLevelJob& job) {
  const int batch_size = context.launch.batch_size;
  context.barrier.wait();
  for (int i = threadIdx.x; i < 2 * job.activation_sums.column_count; i += kBlockThreadCount) {
    job.activation_sums(i % 2, i / 2) +=
        static_cast<float>(job.batch_activation_sums[i]) * context.launch.inverse_batch_size;
    job.batch_activation_sums[i] = 0;
  }
  if (!job.signals) return;
  FABIA_NO_UNROLL
  for (int row = threadIdx.x; row < batch_size; row += kBlockThreadCount) job.signals[row] = 0;
  if (threadIdx.x == 0) *job.statistics = *job.next_statistics;
}

}  // namespace fabia::cuda::fused
