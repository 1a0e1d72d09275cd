// Sums, products and transposes of float matrices. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/counts.hpp"
#include "core/views.hpp"

namespace fabia {

/// target += source.
struct AddMatrix {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return target; }
  FABIA_METHOD double estimate_cycles() const { return 2; }
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {source}, .writes = {target}}; }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    at(target, row) += at(source, row);
  }

  MatrixView source;
  MatrixView target;
};

/// product = input @ weights + bias. `bias` may be empty, have one row, or have the shape of
/// `product`, which it may then alias.
struct Multiply {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {input, weights, bias}, .writes = {product}};
  }

  MatrixView input;
  MatrixView weights;
  MatrixView bias;
  MatrixView product;
};

/// A CSR matrix with `size` entries. Only the host writes it.
struct SparseView {
  const std::int64_t* starts = nullptr;
  const SparseEntry* entries = nullptr;
  std::int64_t size = 0;
};

/// product = start + sparse @ dense. `start` may be empty, or alias `product`.
struct MultiplySparse {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return product; }
  FABIA_METHOD double estimate_cycles() const {
    return 10 + 2.0 * sparse.size / math::max(1, product.row_count);
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {dense, start}, .writes = {product}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    // Four accumulators hide the latency of addition.
    typename ColumnAccessor::Real a = {}, b = {}, c = {}, d = {};
    const SparseEntry* entry = sparse.entries + sparse.starts[row];
    const SparseEntry* const end = sparse.entries + sparse.starts[row + 1];
    for (; end - entry >= 4; entry += 4) {
      a += entry[0].value * at(dense, entry[0].index);
      b += entry[1].value * at(dense, entry[1].index);
      c += entry[2].value * at(dense, entry[2].index);
      d += entry[3].value * at(dense, entry[3].index);
    }
    for (; entry < end; ++entry) a += entry->value * at(dense, entry->index);
    if (start) b += at(start, row);
    at(product, row) = (a + b) + (c + d);
  }

  SparseView sparse;
  MatrixView dense;
  MatrixView product;
  MatrixView start = {};
};

/// product = left.T @ right.
struct MultiplyTransposed {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {left, right}, .writes = {product}};
  }

  MatrixView left;
  MatrixView right;
  MatrixView product;
};

/// target = source.T.
struct Transpose {
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {source}, .writes = {target}}; }

  MatrixView source;
  MatrixView target;
};

using MatrixOperators =
    OperatorList<AddMatrix, Multiply, MultiplySparse, MultiplyTransposed, Transpose>;

}  // namespace fabia
