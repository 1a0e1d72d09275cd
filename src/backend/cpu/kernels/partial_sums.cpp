// Reductions of partial sums: for each batch row, and for the whole step.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {

void submit(StageRunner& runner, const ReducePartialSums& op) {
  const double cycles = count_vectors(op.partial_sums.row_count, op.partial_sums.column_count);
  runner.submit(op.get_access(), op.partial_sums.panel_count(), cycles, [=](int panel) {
    const PanelRow totals = compute_column_sums(op.partial_sums, panel);
    for (int part = 0; part < kParts; ++part) get_vectors(op.totals, panel)[part] = totals[part];
  });
}

// Two stages, so that the sum can run beside the updates, which still read the optimizer state.
void submit(StageRunner& runner, const FinishStep& op) {
  constexpr double kSetStepCycles = 200;
  const double cycles = kRemoteLoadCycles * op.bound.panel_count() * op.bound.row_count;
  double* const bound_sum = &op.optimizer_state->bound_sum;
  runner.submit({.reads = {op.bound}, .writes = {bound_sum}}, 1, cycles, [=](int) {
    double sum = *bound_sum;
    for (int panel = 0; panel < op.bound.panel_count(); ++panel) {
      const PanelRow totals = compute_column_sums(op.bound, panel);
      for (const Vec& total : totals.parts) sum += sum_lanes(total);
    }
    *bound_sum = sum;
  });
  runner.submit({.reads = {}, .writes = {op.optimizer_state}}, 1, kSetStepCycles, [=](int) {
    op.optimizer_state->set_step(op.optimizer_state->step + 1, op.bound.column_count);
  });
}

}  // namespace fabia::cpu::FABIA_ISA
