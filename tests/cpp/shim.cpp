// Tests that need the CUDA emulator's counters or its simulated limits.
#include <cuda_runtime.h>

#include "backend/cuda/launch_plan.hpp"
#include "scoped_variable.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::testing;

namespace {

/// Empty if `action` does not throw.
template <class Exception, class Action>
std::string get_error_message(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "";
}

/// A run that prunes at step 100.
TrainOptions make_pruning_options() {
  return {.hidden = {{16}},
          .steps = 110,
          .learning_rate = 0.001,
          .prune_threshold = {0.495},
          .device = Device::cuda()};
}

long count_launches(Estimator estimator, std::vector<std::int64_t> hidden, int step_count,
                    int batch_size = 3) {
  Trainer trainer(make_planted_table(20, 5), {.hidden = hidden,
                                              .estimator = estimator,
                                              .batch_size = batch_size,
                                              .device = Device::cuda()});
  const long initial_count = shim::counters.kernel_count;
  trainer.advance(step_count);
  return shim::counters.kernel_count - initial_count;
}

}  // namespace

TEST(shim_launch_plan_omits_transitive_dependencies) {
  const cuda::Kernel kernel = [](cuda::KernelArguments) {};
  int a = 0, b = 0, c = 0;
  cuda::LaunchPlan plan;
  plan.add(kernel, a, 1, {{}, {&a}});
  plan.add(kernel, a, 1, {{&a}, {&b}});
  plan.add(kernel, a, 1, {{&a, &b}, {&b}});
  plan.add(kernel, a, 2, {{}, {&c}});  // merges with the first launch
  CHECK(plan.compute_dependencies() == std::vector<std::vector<int>>{{}, {0}, {1}});
  CHECK(plan.get_launches()[0].block_count() == 3);
}

TEST(shim_composed_step_merges_launches) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "composed");
  CHECK(count_launches(Estimator::kNvil, {3}, 1) == 11);  // for 14 operators
  CHECK(count_launches(Estimator::kLocal, {3}, 1) == 10);
  CHECK(count_launches(Estimator::kNvil, {3, 3, 3}, 1) == 22);  // for 34
  CHECK(count_launches(Estimator::kLocal, {3, 3, 3}, 1) == 21);
}

TEST(shim_fused_steps_share_one_launch) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "fused");
  const ScopedVariable capability("FABIA_SHIM_CAPABILITY", "80");
  CHECK(count_launches(Estimator::kNvil, {3}, 4) == 1);
  CHECK(count_launches(Estimator::kLocal, {3, 3, 3}, 4) == 1);
}

TEST(shim_fused_training_gives_the_same_bits_with_little_shared_memory) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "fused");
  const BitTable data = make_planted_table(50, 70);
  const TrainOptions options{
      .hidden = {{19, 5}}, .steps = 3, .batch_size = 9, .device = Device::cuda()};
  const Model resident = train(data, options);
  const ScopedVariable shared_memory("FABIA_SHIM_SHARED_MEMORY", "65536");
  CHECK(are_bitwise_equal(train(data, options).parameters(), resident.parameters()));
}

TEST(shim_fused_deep_network_with_a_large_batch_fits_99_kib_of_shared_memory) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "fused");
  const ScopedVariable capability("FABIA_SHIM_CAPABILITY", "86");
  const ScopedVariable shared_memory("FABIA_SHIM_SHARED_MEMORY", "101376");
  CHECK(count_launches(Estimator::kLocal, std::vector<std::int64_t>(12, 1), 1, 768) == 1);
}

TEST(shim_graphs_are_rebuilt_only_after_pruning) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "composed");
  const shim::Counters initial = shim::counters;
  train(make_planted_table(90, 13), make_pruning_options());
  CHECK(shim::counters.built_graph_count - initial.built_graph_count == 2);
  CHECK(shim::counters.launched_graph_count - initial.launched_graph_count == 110 / 5);
}

TEST(shim_training_resumes_exactly_after_out_of_memory) {
  const BitTable data = make_planted_table(90, 13);
  for (const char* const name : {"composed", "fused"}) {
    const ScopedVariable executor("FABIA_CUDA_EXECUTOR", name);
    const ScopedVariable multiprocessors("FABIA_SHIM_MULTIPROCESSORS", "1");
    const Model expected = train(data, make_pruning_options());
    Trainer trainer(data, make_pruning_options());
    trainer.advance(1);
    {
      const ScopedVariable memory("FABIA_SHIM_MEMORY", "0");
      CHECK(get_error_message<OutOfMemory>([&] {
              trainer.advance(110);
            }).starts_with("the GPU is out of memory"));
      CHECK(trainer.model().hidden() == std::vector{16});
      CHECK(trainer.model().provenance().history.back().step == 100);
      CHECK(get_error_message<OutOfMemory>([&] {
              Trainer(data, make_pruning_options());
            }).find("free GPU memory") != std::string::npos);
      CHECK(!get_error_message<OutOfMemory>([&] {
               expected.elbo(data, 1, {.device = Device::cuda()});
             }).empty());
    }
    trainer.advance(110);
    CHECK(trainer.done() && are_bitwise_equal(trainer.model().parameters(), expected.parameters()));
    CHECK(expected.elbo(data, 1, {.device = Device::cuda()}).size() == 90);
  }
}

TEST(shim_data_larger_than_gpu_memory_gives_the_same_model) {
  const BitTable data = make_planted_table(600'000, 3);
  const TrainOptions options{
      .hidden = {{2}}, .steps = 5, .batch_size = 9, .device = Device::cuda()};
  for (const char* const name : {"composed", "fused"}) {
    const ScopedVariable executor("FABIA_CUDA_EXECUTOR", name);
    const Model resident = train(data, options);
    const ScopedVariable memory("FABIA_SHIM_MEMORY", std::to_string(2 * data.rows() - 1));
    CHECK(are_bitwise_equal(train(data, options).parameters(), resident.parameters()));
  }
}

TEST(shim_scoring_batches_shrink_to_fit_free_memory) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "composed");
  const BitTable data = make_planted_table(40, 13);
  const Model model = train(data, {.hidden = {{13}}, .steps = 10});
  const ScoreOptions gpu{.device = Device::cuda()};
  const std::vector<double> expected = model.elbo(data, 100, gpu);
  const ScopedVariable memory("FABIA_SHIM_MEMORY", "200000");
  CHECK(compute_max_difference(model.elbo(data, 100, gpu), expected) < 1e-5);
}

TEST(shim_driver_that_cannot_compile_the_ptx_is_named) {
  const ScopedVariable executor("FABIA_CUDA_EXECUTOR", "composed");
  const ScopedVariable driver("FABIA_SHIM_LACKS", "ptx-compiler");
  CHECK(get_error_message<DeviceError>([] {
          train(make_planted_table(20, 5), make_pruning_options());
        }).find("update the driver") != std::string::npos);
}
