#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/stage_runner.hpp"
#include "backend/cpu/thread_pool.hpp"

namespace fabia::cpu {

/// The part of the CPU backend that is the same for every instruction set: memory and threads.
class CpuBackendBase : public Backend {
 public:
  explicit CpuBackendBase(int thread_count);
  ~CpuBackendBase() override;

  Allocation allocate(std::size_t bytes) override;
  Allocation map_host_memory(const void* host, std::size_t bytes) override;
  void copy(void* target, const void* source, std::size_t bytes) override;
  bool shares_host_memory() const override;
  void require_memory(double bytes, std::string_view description) const override;
  std::int64_t get_preferred_batch_elements() const override;
  std::size_t get_row_index_bytes(const BitsView& bits) const override;
  std::size_t get_column_index_bytes(const BitsView& bits) const override;
  std::size_t get_flip_workspace_bytes(int row_count, int unit_count,
                                       int column_count) const override;
  void run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                    CapturedGraph* captured_graph) override;
  void run_host_tasks(int task_count, double cycles, const std::function<void(int)>& task) override;

 protected:
  ThreadPool pool_;
  StageRunner runner_;
};

}  // namespace fabia::cpu
