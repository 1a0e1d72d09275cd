// The memory that an operator reads and writes, from which backends derive its dependencies.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/counts.hpp"
#include "core/views.hpp"

namespace fabia {

/// Within [begin, end), a run of `run_bytes` every `stride_bytes`. A stride of 0 is the whole
/// range.
struct MemoryRegion {
  bool operator==(const MemoryRegion&) const = default;

  std::uintptr_t begin;
  std::uintptr_t end;
  std::size_t run_bytes;
  std::size_t stride_bytes;
};

/// The regions of any mix of views and pointers. Empty views and null pointers add nothing.
///
/// A pointer stands for its first byte, so every operator must name an array by the same pointer.
/// The capacity is fixed because CPU kernels cannot use standard containers (core/inline.hpp).
class RegionSet {
 public:
  template <class... Parts>
  FABIA_METHOD RegionSet(const Parts&... parts) {
    (add(parts), ...);
  }

  FABIA_METHOD const MemoryRegion* begin() const { return regions_; }
  FABIA_METHOD const MemoryRegion* end() const { return regions_ + size_; }

 private:
  static constexpr int kCapacity = 16;

  FABIA_METHOD void add(const MemoryRegion& region) {
    if (size_ < kCapacity) {
      regions_[size_++] = region;
      return;
    }
    // A region that covers both can add dependencies, but cannot lose one.
    MemoryRegion& last = regions_[kCapacity - 1];
    last = {math::min(last.begin, region.begin), math::max(last.end, region.end), 0, 0};
  }
  FABIA_METHOD void add(const void* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (pointer) add(MemoryRegion{address, address + 1, 0, 0});
  }
  FABIA_METHOD void add(const MatrixView& matrix) {
    if (!matrix || matrix.row_count == 0 || matrix.column_count == 0) return;
    constexpr std::size_t kRowBytes = kPanelWidth * sizeof(float);
    const auto address = reinterpret_cast<std::uintptr_t>(matrix.data);
    const std::size_t run_bytes = kRowBytes * matrix.row_count;
    const std::size_t stride_bytes = kRowBytes * matrix.stride;
    const std::size_t extent = stride_bytes * (matrix.panel_count() - 1) + run_bytes;
    add(MemoryRegion{address, address + extent, run_bytes, stride_bytes});
  }
  /// Excludes the column index: only weight updates read it, and they name it.
  FABIA_METHOD void add(const BitsView& bits) {
    add(bits.words);
    add(bits.row_index);
  }
  /// The step selects the batch. Only the host writes the batches themselves.
  FABIA_METHOD void add(const CountsView& counts) { add(counts.optimizer_state); }
  FABIA_METHOD void add(const ParameterView& parameter) {
    add(parameter.value);
    add(parameter.first_moment);
    add(parameter.second_moment);
  }
  template <class Views>
    requires requires(const Views& views) { views.get_regions(); }
  FABIA_METHOD void add(const Views& views) {
    for (const MemoryRegion& region : views.get_regions()) add(region);
  }

  MemoryRegion regions_[kCapacity] = {};
  int size_ = 0;
};

/// Memory that is both read and written need only be in `writes`. Memory that no operator ever
/// writes may be omitted.
struct MemoryAccess {
  RegionSet reads;
  RegionSet writes;
};

}  // namespace fabia
