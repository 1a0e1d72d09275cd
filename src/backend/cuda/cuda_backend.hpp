#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/thread_pool.hpp"
#include "backend/cuda/launch_plan.hpp"

namespace fabia::cuda {

/// Manages device memory, and runs operators as kernel launches or CUDA graphs.
class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int thread_count) : pool_(thread_count) {}

  Allocation allocate(std::size_t byte_count) override;
  Allocation map_host_memory(const void* host, std::size_t byte_count) override;
  void copy(void* target, const void* source, std::size_t byte_count) override;
  bool shares_host_memory() const override { return false; }
  void require_memory(double byte_count, std::string_view purpose) const override;
  std::int64_t get_preferred_batch_elements() const override;

  std::unique_ptr<TrainingExecutor> create_training_executor(
      const TrainingDescription& description) override;
  std::unique_ptr<ScoringExecutor> create_scoring_executor(
      const NetworkDescription& network) override;

  // Kernels read bits without an index, and keep their partial results in registers.
  std::size_t get_row_index_bytes(const BitsView&) const override { return 0; }
  std::size_t get_column_index_bytes(const BitsView&) const override { return 0; }
  std::size_t get_flip_workspace_bytes(int, int, int) const override { return 0; }

  void run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                    CapturedGraph* cache) override;
  void run_host_tasks(int count, double cycles, const std::function<void(int)>& task) override;

 private:
  void dispatch(OperatorRef op) override;
  const LaunchPlan& build_plan(int repeat_count, const std::function<void()>& body);

  cpu::ThreadPool pool_;
  LaunchPlan plan_;  // `dispatch` adds to it
};

}  // namespace fabia::cuda
