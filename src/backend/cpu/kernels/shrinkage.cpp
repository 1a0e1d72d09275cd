#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {

void submit(StageRunner& runner, const ComputeShrinkage& op) {
  const int row_count = op.on.row_count;
  const double cycles = 4 * count_vectors(row_count, op.on.column_count);
  runner.submit(op.get_access(), op.on.panel_count(), cycles, [=](int panel) {
    const float strength = op.get_strength();
    const PanelRow on_sums = compute_column_sums(op.on, panel);
    const PanelRow off_sums = compute_column_sums(op.off, panel);
    for (int part = 0; part < kParts; ++part) {
      const Vec mean_on = on_sums[part] / static_cast<float>(row_count);
      const Vec mean_off = off_sums[part] / static_cast<float>(row_count);
      get_vectors(op.activation_sums, panel, 0)[part] += mean_on;
      get_vectors(op.activation_sums, panel, 1)[part] += mean_off;
      get_vectors(op.penalty_gradient, panel)[part] =
          compute_shrinkage_gradient(mean_on, mean_off, strength);
    }
  });
}

}  // namespace fabia::cpu::FABIA_ISA
