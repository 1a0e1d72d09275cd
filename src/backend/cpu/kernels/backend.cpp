// The CPU backend for one instruction set. Instantiates every operator that holds its own body.
#include "backend/cpu/backend_base.hpp"
#include "backend/cpu/kernels/category_loops.hpp"
#include "backend/cpu/kernels/kernels.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

class CpuBackend final : public CpuBackendBase {
 public:
  using CpuBackendBase::CpuBackendBase;

 private:
  void dispatch(OperatorRef ref) override {
    AllOperators::visit(ref, [this](const auto& op) { submit(runner_, op); });
  }
};

}  // namespace

Backend* create_backend(int thread_count) { return new CpuBackend(thread_count); }

}  // namespace fabia::cpu::FABIA_ISA
