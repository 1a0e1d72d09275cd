// NVIL's learning signals. Normalization needs the whole batch, so this is a single task.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

void compute_signals(const ComputeLearningSignals& op) {
  const int batch_size = op.signals.column_count;
  Vec sum = {};
  for (int panel = 0; panel < op.signals.panel_count(); ++panel) {
    const int first_row = panel * kPanelWidth;
    PanelRow terms = compute_column_sums(op.terms, panel);
    for (int i = 0; op.counts && i < math::min(kPanelWidth, batch_size - first_row); ++i)
      terms[i / kLanes][i % kLanes] -= op.counts.get_batch().unigram_log_prob[first_row + i];
    const PanelRow prediction = compute_column_sums(op.prediction, panel);
    for (int part = 0; part < kParts; ++part)
      sum += get_vectors(op.signals, panel)[part] = terms[part] - prediction[part];
  }
  if (!op.statistics) return;

  // Two passes, because the mean is hundreds of nats and the standard deviation only a few.
  const float mean = sum_lanes(sum) / batch_size;
  Vec sum_of_squares = {};
  for (int index = 0; index < ceil_div(batch_size, kLanes); ++index) {
    const Vec deviation =
        get_valid_mask(index, batch_size) ? get_vector(op.signals, 0, index) - mean : Vec{};
    sum_of_squares += deviation * deviation;
  }
  op.statistics->update(mean, sum_lanes(sum_of_squares) / batch_size);
  const float scale = op.statistics->get_scale();
  for (int index = 0; index < ceil_div(batch_size, kLanes); ++index) {
    Vec& signal = get_vector(op.signals, 0, index);
    signal = (signal - op.statistics->mean) * scale;
  }
}

}  // namespace

void submit(StageRunner& runner, const ComputeLearningSignals& op) {
  const double cycles =
      kRemoteLoadCycles * op.signals.panel_count() * (op.terms.row_count + op.prediction.row_count);
  runner.submit(op.get_access(), 1, cycles, [=](int) { compute_signals(op); });
}

}  // namespace fabia::cpu::FABIA_ISA
