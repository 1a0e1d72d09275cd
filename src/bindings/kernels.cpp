// The backend's operators on NumPy arrays. python/fabia/kernels.py documents them.
#include <numeric>

#include "bindings/kernel_runner.hpp"

namespace fabia::bindings {
namespace {

/// Owns the memory of an `Affine`.
struct AffineInputs {
  AffineInputs(KernelRunner& runner, const BitTable& table, Floats weights, Floats bias,
               Floats center)
      : input(runner.upload_bits("inputs", table, IndexUsage::kForward)),
        weights(runner.upload_matrix("weights", weights, input.column_count)),
        bias(runner.upload_vector("bias", bias, this->weights.column_count)),
        center(runner.upload_buffer("centre", center, input.column_count)),
        row_count(input.row_count),
        output_count(this->weights.column_count) {}

  operator Affine() const { return {input, center.data(), weights, bias}; }

  BitMatrix input;
  Matrix weights;
  Matrix bias;
  Buffer<float> center;
  int row_count;
  int output_count;
};

auto compute_probabilities(KernelRunner& runner, const AffineInputs& layer) {
  const Matrix on = runner.make_zeros(layer.row_count, layer.output_count);
  runner.run(ScoreLayer{.affine = layer, .activations = {.on = on}});
  return runner.fetch(on);
}

auto score_layer(KernelRunner& runner, const AffineInputs& layer, const BitTable& table) {
  const BitMatrix units =
      runner.upload_bits("units", table, IndexUsage::kNone, layer.row_count, layer.output_count);
  const Matrix residual = runner.make_zeros(layer.row_count, layer.output_count);
  const Matrix partial_sums = runner.make_partial_sums(layer.row_count, layer.output_count);
  const Matrix log_prob = runner.make_zeros(1, layer.row_count);
  runner.run(ScoreLayer{layer, units, {.residual = residual}, partial_sums},
             ReducePartialSums{partial_sums, log_prob});
  return std::tuple(runner.fetch_vector(log_prob), runner.fetch(residual));
}

auto sample_layer(KernelRunner& runner, const AffineInputs& layer,
                  const NumPy<random::Key>& row_keys, std::uint32_t level) {
  std::vector<std::uint32_t> unit_ids(layer.output_count);
  std::iota(unit_ids.begin(), unit_ids.end(), 0);
  const Buffer ids(runner.backend(), unit_ids);
  const Buffer keys = runner.upload_buffer("keys", row_keys, layer.row_count);
  const BitMatrix units(runner.backend(), layer.row_count, layer.output_count, IndexUsage::kNone);
  const Matrix partial_sums = runner.make_partial_sums(layer.row_count, layer.output_count);
  const Matrix negative_log_prob = runner.make_zeros(1, layer.row_count);
  runner.run(SampleLayer{layer, keys.data(), level, ids.data(), units, {}, partial_sums},
             ReducePartialSums{partial_sums, negative_log_prob});
  return std::tuple(runner.fetch(units), FloatArray(-runner.fetch_vector(negative_log_prob)));
}

auto predict_baseline(KernelRunner& runner, const AffineInputs& layer, Floats readout_weights) {
  const Matrix readout = runner.upload_vector("readout", readout_weights, layer.output_count);
  const Matrix hidden = runner.make_zeros(layer.row_count, layer.output_count);
  const Matrix partial_sums = runner.make_partial_sums(layer.row_count, layer.output_count);
  const Matrix prediction = runner.make_zeros(1, layer.row_count);
  runner.run(PredictBaseline{layer, readout, hidden, partial_sums},
             ReducePartialSums{partial_sums, prediction});
  return runner.fetch_vector(prediction);
}

auto compute_flip_scores(KernelRunner& runner, const BitTable& children_table, Floats on,
                         Floats off, Floats weights_array, const BitTable& units_table) {
  const BitMatrix children = runner.upload_bits("below", children_table, IndexUsage::kForward);
  const BitMatrix units =
      runner.upload_bits("units", units_table, IndexUsage::kNone, children.row_count);
  const Matrix weights =
      runner.upload_matrix("weights", weights_array, units.column_count, children.column_count);
  const Matrix scores = runner.make_zeros(units.row_count, units.column_count);
  const Allocation workspace = runner.backend().allocate(runner.backend().get_flip_workspace_bytes(
      units.row_count, units.column_count, children.column_count));
  runner.run(ComputeBernoulliFlipScores{
      children, runner.upload_matrix("on", on, children.row_count, children.column_count),
      runner.upload_matrix("off", off, children.row_count, children.column_count, 1), weights,
      units, workspace.get(), scores});
  return runner.fetch(scores);
}

auto compute_learning_signals(KernelRunner& runner, Floats terms_array, Floats prediction,
                              float mean, float variance) {
  const Matrix terms = runner.upload_matrix("terms", terms_array);
  const Buffer statistics(runner.backend(), std::vector{SignalStatistics{mean, variance}});
  const Matrix signals = runner.make_zeros(1, terms.column_count);
  runner.run(ComputeLearningSignals{
      terms, runner.upload_vector("prediction", prediction, terms.column_count), statistics.data(),
      signals});
  const SignalStatistics updated = statistics.download(runner.backend())[0];
  return std::tuple(runner.fetch_vector(signals), updated.mean, updated.variance);
}

auto compute_shrinkage(KernelRunner& runner, Floats on_array, Floats off, float child_count,
                       std::int64_t row_count) {
  const Matrix on = runner.upload_matrix("on", on_array);
  const Matrix penalty_gradient = runner.make_zeros(1, on.column_count);
  runner.run(ComputeShrinkage{on, runner.upload_matrix("off", off, on.row_count, on.column_count),
                              runner.make_optimizer_state(row_count, 0, on.row_count).data(),
                              require_between("rows", row_count, 1, INT_MAX), child_count,
                              runner.make_zeros(2, on.column_count), penalty_gradient});
  return runner.fetch_vector(penalty_gradient);
}

auto update_layer(KernelRunner& runner, const BitTable& table, Floats gradients_array, Floats value,
                  Floats first_moment, Floats second_moment, Floats center, std::int64_t step,
                  double rate, float precision, float inverse_squared_scale, float min_weight) {
  const BitMatrix input = runner.upload_bits("inputs", table, IndexUsage::kForwardAndGradient);
  const Matrix logit_gradients = runner.upload_matrix("deltas", gradients_array, input.row_count);
  const auto [weights, bias] = runner.upload_layer(
      value, first_moment, second_moment, input.column_count, logit_gradients.column_count);
  runner.run(UpdateLayer{input,
                         runner.upload_buffer("centre", center, input.column_count).data(),
                         logit_gradients,
                         {precision, inverse_squared_scale},
                         runner.make_optimizer_state(step, rate, input.row_count).data(),
                         weights,
                         bias,
                         min_weight});
  return runner.fetch(weights);
}

auto normalize_importance_weights(KernelRunner& runner, Floats table) {
  require(table.ndim() == 2 && table.shape(1) >= 2, "values must be rows x at least 2 samples");
  const Matrix values = runner.upload_vector("values", NumPy<float>(table.attr("ravel")()));
  const NormalizeImportanceWeights shape{values, static_cast<int>(table.shape(1)), {}};
  const Matrix weights = runner.make_zeros(1, values.column_count);
  const Matrix signals = runner.make_zeros(1, values.column_count);
  const Matrix bounds = runner.make_zeros(1, shape.row_count());
  runner.run(NormalizeImportanceWeights{values, shape.sample_count, weights, signals, bounds});
  return std::tuple(FloatArray(runner.fetch(weights).reshape({-1, shape.sample_count})),
                    FloatArray(runner.fetch(signals).reshape({-1, shape.sample_count})),
                    runner.fetch_vector(bounds));
}

auto refine_shifts(KernelRunner& runner, Floats table, Floats on_array, Floats off,
                   Floats conditional_logits, float rate) {
  require(table.ndim() == 2, "weights must be rows x samples");
  const Matrix weights = runner.upload_vector("weights", NumPy<float>(table.attr("ravel")()));
  const Matrix on = runner.upload_matrix("on", on_array, weights.column_count);
  const Matrix shifts = runner.make_zeros(table.shape(0), on.column_count);
  runner.run(RefineLogitShifts{
      weights, on, runner.upload_matrix("off", off, on.row_count, on.column_count),
      runner.upload_matrix("given_rest", conditional_logits, on.row_count, on.column_count),
      runner.make_zeros(on.row_count, on.column_count), require_between("rate", rate, 0, 0.99f),
      shifts});
  return runner.fetch(shifts);
}

auto gather_submatrix(KernelRunner& runner, Floats array, const NumPy<std::int64_t>& rows,
                      const NumPy<std::int64_t>& columns) {
  const auto upload_indices = [&](std::string_view name, const NumPy<std::int64_t>& indices,
                                  int size) {
    for (const std::int64_t index : std::span(indices.data(), indices.size())) {
      require_between(name, index, -1, size - 1);
    }
    return runner.upload_buffer<int>(name, indices);
  };
  const Matrix source = runner.upload_matrix("matrix", array);
  const Buffer row_indices = upload_indices("rows", rows, source.row_count);
  const Buffer column_indices = upload_indices("columns", columns, source.column_count);
  const Matrix target = runner.make_zeros(rows.size(), columns.size());
  runner.run(GatherSubmatrix{source, row_indices.data(), column_indices.data(), target});
  return runner.fetch(target);
}

}  // namespace

void bind_kernels(py::module_& module) {
  py::class_<KernelRunner> runner_class(module, "KernelRunner");
  py::class_<AffineInputs>(module, "AffineInputs")
      .def(py::init<KernelRunner&, const BitTable&, Floats, Floats, Floats>(), "runner"_a,
           "inputs"_a, "weights"_a, "bias"_a, "center"_a);
  runner_class.def(py::init<const Device&, std::int64_t>(), "device"_a, "repeat"_a)
      .def("sigmoid_layer", compute_probabilities, "layer"_a)
      .def("score_layer", score_layer, "layer"_a, "table"_a)
      .def("sample_layer", sample_layer, "layer"_a, "row_keys"_a, "level"_a)
      .def("baseline", predict_baseline, "layer"_a, "readout_weights"_a)
      .def("flip_scores", compute_flip_scores, "children"_a, "on"_a, "off"_a, "weights"_a,
           "units"_a)
      .def("learning_signals", compute_learning_signals, "terms"_a, "prediction"_a, "mean"_a,
           "variance"_a)
      .def("shrinkage", compute_shrinkage, "on"_a, "off"_a, "child_count"_a, "row_count"_a)
      .def("update_layer", update_layer, "table"_a, "gradients"_a, "value"_a, "first_moment"_a,
           "second_moment"_a, "center"_a, "step"_a, "rate"_a, "precision"_a,
           "inverse_squared_scale"_a, "min_weight"_a)
      .def("weigh_samples", normalize_importance_weights, "table"_a)
      .def("refine_shifts", refine_shifts, "table"_a, "on"_a, "off"_a, "conditional_logits"_a,
           "rate"_a)
      .def("compact", gather_submatrix, "array"_a, "rows"_a, "columns"_a);
  bind_gradients(runner_class);
  bind_count_kernels(module, runner_class);
}

}  // namespace fabia::bindings
