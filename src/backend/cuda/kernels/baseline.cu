// The forward and backward passes of NVIL's baseline network. `UpdateLayer` updates its hidden
// layer.
#include "backend/cuda/kernels/logits.cuh"

namespace fabia::cuda {
namespace {

template <class Shape>
struct PredictBody {
  FABIA_DEVICE void run(const PredictBaseline& op, int block) {
    for_each_logit<Shape>(
        op.affine, op.hidden.row_count, block, [&](int panel, int row, float logit) {
          const float unit = math::tanh(logit, math::Bernoulli<float>::compute_odds(2 * logit));
          get_element(op.hidden, panel, row) = unit;
          store_partial_sum(op.prediction, panel, row, unit * get_element(op.readout, panel, 0));
        });
  }
};

struct TrainBaselineBody {
  FABIA_DEVICE void run(const TrainBaseline& op, int panel) {
    const float readout = get_element(op.readout.value, panel, 0);
    const float gradient = sum_rows(op.hidden.row_count, [&](int row) {
      return op.signals(0, row) * get_element(op.hidden, panel, row);
    });
    for (int row = get_thread_row(); row < op.hidden.row_count; row += kPanelWidth) {
      get_element(op.logit_gradients, panel, row) = compute_baseline_gradient(
          op.signals(0, row), readout, get_element(op.hidden, panel, row));
    }
    if (get_thread_row() == 0) apply_adam(op.optimizer_state, gradient, op.readout, panel, 0);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const PredictBaseline& op) {
  enqueue_layer<PredictBody>(plan, op, op.hidden.row_count);
}

void submit(LaunchPlan& plan, const TrainBaseline& op) {
  enqueue_kernel<TrainBaselineBody>(plan, op, op.hidden.panel_count());
}

}  // namespace fabia::cuda
