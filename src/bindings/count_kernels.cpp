// The operators on counts, on NumPy arrays. python/fabia/kernels.py documents them.
#include "backend/count_batches.hpp"
#include "bindings/kernel_runner.hpp"

namespace fabia::bindings {
namespace {

/// A count matrix, uploaded as one batch.
struct DeviceCounts {
  DeviceCounts(KernelRunner& runner, const Data& data)
      : row_count(require_between<std::int64_t>("the number of rows in counts", data.rows(), 1,
                                                BitTable::kMaxColumns)),
        column_count(data.columns()),
        batches(runner.backend(), 1, row_count, column_count, IndexUsage::kForwardAndGradient) {
    batches.load(runner.backend(), data, 0, 1, std::identity());
  }

  operator CountsView() const { return batches.get_view(); }

  int row_count;
  int column_count;
  CountBatchRing batches;
};

auto multiply_counts(KernelRunner& runner, const DeviceCounts& counts, Floats weights_array,
                     Floats bias) {
  const Matrix weights = runner.upload_matrix("weights", weights_array, counts.column_count);
  const Matrix logits = runner.make_zeros(counts.row_count, weights.column_count);
  runner.run(MultiplyCounts{counts, weights,
                            runner.upload_vector("bias", bias, weights.column_count), logits});
  return runner.fetch(logits);
}

auto update_count_layer(KernelRunner& runner, const DeviceCounts& counts, Floats gradients_array,
                        Floats value, Floats first_moment, Floats second_moment, Floats intervals,
                        std::int64_t step, double rate, float precision,
                        float inverse_squared_scale) {
  const Matrix logit_gradients = runner.upload_matrix("deltas", gradients_array, counts.row_count);
  std::vector<SparseAdamDecay> decays;
  for (const float interval :
       runner.upload_buffer("intervals", intervals, counts.column_count).download(runner.backend()))
    decays.push_back(SparseAdamDecay::for_interval(interval));
  const auto [weights, bias] = runner.upload_layer(
      value, first_moment, second_moment, counts.column_count, logit_gradients.column_count);
  runner.run(UpdateFromCounts{counts,
                              logit_gradients,
                              {precision, inverse_squared_scale},
                              Buffer(runner.backend(), decays).data(),
                              runner.make_optimizer_state(step, rate, counts.row_count).data(),
                              weights,
                              bias});
  return runner.fetch(weights);
}

auto score_counts(KernelRunner& runner, const DeviceCounts& counts, Floats logits,
                  float smoothing) {
  const Matrix probabilities = runner.make_zeros(counts.row_count, counts.column_count);
  const Matrix residual = runner.make_zeros(counts.row_count, counts.column_count);
  const Matrix log_prob = runner.make_zeros(1, counts.row_count);
  runner.run(ScoreCounts{
      counts, runner.upload_matrix("logits", logits, counts.row_count, counts.column_count),
      probabilities, residual, log_prob, smoothing});
  return std::tuple(runner.fetch_vector(log_prob), runner.fetch(probabilities),
                    runner.fetch(residual));
}

auto compute_multinomial_flip_scores(KernelRunner& runner, const DeviceCounts& counts,
                                     Floats probabilities, Floats weights, const BitTable& table) {
  const BitMatrix units = runner.upload_bits("units", table, IndexUsage::kNone, counts.row_count);
  const Matrix scores = runner.make_zeros(units.row_count, units.column_count);
  const Allocation workspace = runner.backend().allocate(runner.backend().get_flip_workspace_bytes(
      units.row_count, units.column_count, counts.column_count));
  runner.run(ComputeMultinomialFlipScores{
      counts,
      runner.upload_matrix("probabilities", probabilities, counts.row_count, counts.column_count),
      runner.upload_matrix("weights", weights, units.column_count, counts.column_count), units,
      workspace.get(), scores});
  return runner.fetch(scores);
}

auto multiply(KernelRunner& runner, Floats inputs_array, Floats weights_array, Floats bias) {
  const Matrix inputs = runner.upload_matrix("inputs", inputs_array);
  const Matrix weights = runner.upload_matrix("weights", weights_array, inputs.column_count);
  const Matrix product = runner.make_zeros(inputs.row_count, weights.column_count);
  runner.run(
      Multiply{inputs, weights, runner.upload_vector("bias", bias, weights.column_count), product});
  return runner.fetch(product);
}

auto update_mean_field(KernelRunner& runner, const DeviceCounts& counts, Floats gradient_array,
                       Floats prior, Floats variances, Floats logits_array) {
  const Matrix gradient = runner.upload_matrix("gradient", gradient_array, counts.row_count);
  const int units = gradient.column_count;
  const Matrix logits = runner.upload_matrix("logits", logits_array, counts.row_count, units);
  const Matrix means = runner.make_zeros(counts.row_count, units);
  runner.run(
      ScoreLayer{
          .affine = {.input = {.row_count = counts.row_count}, .weights = {}, .bias = logits},
          .activations = {.on = means}},
      UpdateMeanField{counts, gradient,
                      runner.upload_matrix("prior", prior, counts.row_count, units),
                      runner.upload_vector("variances", variances, units), logits, means});
  return std::tuple(runner.fetch(logits), runner.fetch(means));
}

}  // namespace

void bind_count_kernels(py::module_& module, py::class_<KernelRunner>& runner_class) {
  py::class_<DeviceCounts>(module, "Documents")
      .def(py::init<KernelRunner&, const Data&>(), "runner"_a, "counts"_a);
  runner_class.def("count_layer", multiply_counts, "counts"_a, "weights"_a, "bias"_a)
      .def("update_count_layer", update_count_layer, "counts"_a, "gradients"_a, "value"_a,
           "first_moment"_a, "second_moment"_a, "intervals"_a, "step"_a, "rate"_a, "precision"_a,
           "inverse_squared_scale"_a)
      .def("score_counts", score_counts, "counts"_a, "logits"_a, "smoothing"_a)
      .def("flip_counts", compute_multinomial_flip_scores, "counts"_a, "probabilities"_a,
           "weights"_a, "table"_a)
      .def("multiply", multiply, "inputs"_a, "weights"_a, "bias"_a)
      .def("settle_means", update_mean_field, "counts"_a, "gradient"_a, "prior"_a, "variances"_a,
           "logits"_a);
}

}  // namespace fabia::bindings
