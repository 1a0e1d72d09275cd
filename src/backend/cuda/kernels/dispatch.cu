// Instantiates a kernel for every operator that holds its own body.
#include "backend/cuda/kernels/category_loops.cuh"

namespace fabia::cuda {

void submit_operator(LaunchPlan& plan, OperatorRef ref) {
  AllOperators::visit(ref, [&](const auto& op) { submit(plan, op); });
}

}  // namespace fabia::cuda
