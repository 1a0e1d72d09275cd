#pragma once

#include "backend/cpu/kernels/simd.hpp"
#include "core/counts.hpp"

namespace fabia::cpu::FABIA_ISA {

/// The product of a sparse vector and one panel.
FABIA_INLINE PanelRow multiply_entries(const SparseEntryRange entries, const Vec* panel) {
  return sum_rows(entries.end() - entries.begin(), [&](int i, int part) FABIA_LAMBDA {
    const SparseEntry& entry = entries.begin()[i];
    return entry.value * panel[std::ptrdiff_t{entry.index} * kParts + part];
  });
}

}  // namespace fabia::cpu::FABIA_ISA
