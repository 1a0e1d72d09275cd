#include "backend/cpu/backend_base.hpp"

#include <cstdlib>
#include <cstring>

#include "backend/cpu/flip_layout.hpp"
#include "backend/cpu/index.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::cpu {

CpuBackendBase::CpuBackendBase(int thread_count) : pool_(thread_count), runner_(pool_) {}

CpuBackendBase::~CpuBackendBase() = default;

Allocation CpuBackendBase::allocate(std::size_t bytes) {
  // calloc maps large blocks lazily, so the unused capacity of a sparse index costs nothing.
  std::size_t capacity = bytes + kPanelRowBytes;
  void* start = std::calloc(capacity, 1);
  require<OutOfMemory>(start != nullptr, "could not allocate ", bytes, " bytes");
  const Allocation block(start, std::free);
  return {block, std::align(kPanelRowBytes, bytes, start, capacity)};
}

Allocation CpuBackendBase::map_host_memory(const void* host, std::size_t) {
  return {Allocation(), const_cast<void*>(host)};
}

void CpuBackendBase::copy(void* target, const void* source, std::size_t bytes) {
  if (bytes) std::memcpy(target, source, bytes);
}

bool CpuBackendBase::shares_host_memory() const { return true; }

void CpuBackendBase::require_memory(double bytes, std::string_view description) const {
  fabia::require_memory(bytes, description);
}

std::int64_t CpuBackendBase::get_preferred_batch_elements() const { return 1 << 20; }

std::size_t CpuBackendBase::get_row_index_bytes(const BitsView& bits) const {
  return bits.is_sparse ? ListLayout(bits).get_byte_count()
                        : NibbleLayout::for_row_index(bits).get_byte_count();
}

std::size_t CpuBackendBase::get_column_index_bytes(const BitsView& bits) const {
  return NibbleLayout::for_column_index(bits).get_byte_count();
}

std::size_t CpuBackendBase::get_flip_workspace_bytes(int row_count, int unit_count,
                                                     int column_count) const {
  return FlipLayout(row_count, unit_count, column_count).get_byte_count();
}

void CpuBackendBase::run_repeated(std::int64_t repeat_count, const std::function<void()>& body,
                                  CapturedGraph* captured_graph) {
  runner_.run_repeated(repeat_count, body, captured_graph);
}

void CpuBackendBase::run_host_tasks(int task_count, double cycles,
                                    const std::function<void(int)>& task) {
  pool_.run_host_tasks(task_count, cycles, task);
}

}  // namespace fabia::cpu
