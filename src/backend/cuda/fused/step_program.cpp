#include "backend/cuda/fused/step_program.hpp"

#include <algorithm>

namespace fabia::cuda::fused {
namespace {

using Epilogue = LayerJob::Epilogue;

/// The jobs that read and update one layer.
struct LayerJobs {
  LayerJob forward;
  HalfMatrix logit_gradients;
};

class StepBuilder {
 public:
  StepBuilder(const TrainingDescription& description, const LevelBits& data, Workspace& workspace)
      : description_(description),
        network_(description.network),
        workspace_(workspace),
        depth_(network_.get_depth()),
        batch_size_(description.batch_size),
        is_local_(description.estimator == Estimator::kLocal),
        levels_{data},
        phases_(depth_ + 3) {
    for (int level = 1; level <= depth_ + 1; ++level) {
      levels_.push_back(allocate_level_bits(workspace, batch_size_, network_.get_width(level)));
    }
    if (!is_local_) signals_ = workspace.allocate<double>(depth_ * pad_to_chunks(batch_size_));
  }

  std::vector<Phase> build() && {
    std::vector<LayerJobs> recognition;
    std::vector<LayerJob> generative{add_generative_layer(0)};
    for (int level = 1; level <= depth_; ++level) {
      recognition.push_back(add_recognition_layer(level));
      generative.push_back(add_generative_layer(level));
    }
    for (int level = 1; level <= depth_; ++level) {
      const auto& [sampling, logit_gradients] = recognition[level - 1];
      const ShrinkageDescription& shrinkage = description_.shrinkage[level - 1];
      const LevelGradient gradient{
          network_.get_width(level),  sampling.units, sampling.logits, sampling.activation_sums,
          shrinkage.weights_per_unit, logit_gradients};
      FinishLevelJob finish{sampling.activation_sums, shrinkage.activation_sums};
      if (is_local_) {
        get_gradient_phase().push_back(
            LocalGradientJob{gradient, generative[level].logits, generative[level - 1].flips,
                             level < depth_ ? recognition[level].forward.flips : FlipOperands{}});
      } else {
        add_nvil_gradient(level, gradient, finish);
      }
      phases_.back().push_back(finish);
    }
    return std::move(phases_);
  }

 private:
  Phase& get_gradient_phase() { return phases_[depth_ + 1]; }
  /// The first phase in which the units of `level` are known.
  Phase& get_phase_after(int level) { return phases_[std::min(level, depth_)]; }
  double* get_signals(int level) const {
    return signals_ + (level - 1) * pad_to_chunks(batch_size_);
  }

  /// Adds the update of a layer whose inputs are the units of `input_level`, and returns it.
  UpdateJob add_update(const LayerDescription& layer, int input_level, bool has_flips = false) {
    const int input_count = network_.get_width(input_level);
    const int output_count = layer.bias.value.column_count;
    const UpdateJob job{
        .product = {levels_[input_level].by_unit, workspace_.allocate_offsets(input_count),
                    workspace_.allocate_halves(batch_size_, output_count), input_count + 1,
                    output_count, get_chunk_count(batch_size_)},
        .weights = layer.weights,
        .bias = layer.bias,
        .prior = layer.prior,
        .center = network_.get_center(input_level),
        .half_weights = workspace_.allocate_halves(input_count, output_count),
        .exp_weights =
            has_flips ? workspace_.allocate_floats(input_count + 1, output_count) : FloatMatrix{}};
    phases_.back().push_back(job);
    return job;
  }

  /// Adds a layer's update, and returns its forward job for the caller to complete and add.
  LayerJobs add_layer(Epilogue epilogue, const LayerDescription& layer, int input_level) {
    // Only hidden units flip.
    const bool has_flips = is_local_ && input_level >= 1 && input_level <= depth_;
    const UpdateJob update = add_update(layer, input_level, has_flips);
    const int output_count = update.product.column_count;
    LayerJob job{
        .epilogue = epilogue,
        .product = {levels_[input_level].by_row, update.product.offsets, update.half_weights,
                    batch_size_, output_count, get_chunk_count(network_.get_width(input_level))},
        .bias = layer.bias.value};
    if (has_flips) {
      job.flips = {workspace_.allocate_floats(batch_size_, output_count),
                   workspace_.allocate_floats(batch_size_, output_count), update.exp_weights,
                   output_count};
    }
    return {job, update.product.matrix};
  }

  /// The learning signal of a level has log p from the level below it upwards, and log q from the
  /// level itself upwards.
  void add_to_signals(LayerJob& job, int top_level) const {
    if (is_local_) return;
    job.signals = get_signals(1);
    job.signal_count = std::min(top_level, depth_);
  }

  LayerJobs add_recognition_layer(int level) {
    LayerJobs jobs = add_layer(Epilogue::kSample, network_.recognition[level - 1], level - 1);
    LayerJob& job = jobs.forward;
    const int width = network_.get_width(level);
    job.units = levels_[level].by_row;
    job.logits = workspace_.allocate_floats(batch_size_, width);
    job.level = level;
    job.unit_ids = network_.levels[level].unit_ids;
    job.transposed_units = levels_[level].by_unit;
    job.activation_sums = workspace_.allocate<double>(2 * width);
    add_to_signals(job, level);
    get_phase_after(level - 1).push_back(job);
    return jobs;
  }

  LayerJob add_generative_layer(int level) {
    auto [job, logit_gradients] =
        add_layer(Epilogue::kScore, network_.generative[level], level + 1);
    job.units = levels_[level].by_row;
    job.residuals = logit_gradients;
    if (is_local_ && level > 0) {
      job.logits = workspace_.allocate_floats(batch_size_, network_.get_width(level));
    }
    add_to_signals(job, level + 1);
    get_phase_after(level + 1).push_back(job);
    return job;
  }

  void add_nvil_gradient(int level, const LevelGradient& gradient, FinishLevelJob& finish) {
    const BaselineDescription& baseline = description_.baselines[level - 1];
    auto [job, logit_gradients] = add_layer(Epilogue::kBaseline, baseline.hidden, level - 1);
    job.logits = workspace_.allocate_floats(batch_size_, job.product.column_count);
    job.readout = baseline.readout.value;
    job.signals = get_signals(level);
    job.signal_count = 1;
    get_phase_after(level - 1).push_back(job);
    // The readout's gradient is a sum over the batch, like that of a bias with no inputs.
    const UpdateJob readout = add_update({{}, baseline.readout, {}}, depth_ + 1);

    SignalStatistics* const next_statistics = workspace_.allocate<SignalStatistics>(1);
    get_gradient_phase().push_back(NvilGradientJob{
        gradient, levels_[level].by_unit, job.signals, baseline.statistics, next_statistics,
        job.logits, job.readout, logit_gradients, readout.product.matrix});
    finish.signals = job.signals;
    finish.next_statistics = next_statistics;
    finish.statistics = baseline.statistics;
  }

  const TrainingDescription& description_;
  const NetworkDescription& network_;
  Workspace& workspace_;
  int depth_;
  int batch_size_;
  bool is_local_;
  std::vector<LevelBits> levels_;  // the last has no units, and feeds the top level's bias
  std::vector<Phase> phases_;
  double* signals_ = nullptr;
};

}  // namespace

LevelBits allocate_level_bits(Workspace& workspace, int batch_size, int width, int step_count) {
  return {workspace.allocate_bits(batch_size, width, step_count),
          workspace.allocate_bits(width + 1, batch_size, step_count)};
}

std::vector<Phase> build_step_phases(const TrainingDescription& description, const LevelBits& data,
                                     Workspace& workspace) {
  return StepBuilder(description, data, workspace).build();
}

}  // namespace fabia::cuda::fused
