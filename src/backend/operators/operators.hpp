// The registry of operators, and their conventions.
//
// An operator is a trivially copyable struct of non-owning views, whose `get_access()` lists the
// memory that it reads and writes. An empty output view is not computed. A vector is a matrix with
// one row.
//
// A matrix of *partial sums* holds one sum for each batch row: entry (p, r) is the contribution of
// panel p to batch row r. Each entry has one writer, and the entries are added in a fixed order, so
// the total does not depend on the thread count.
//
// An operator with a `kCategory` holds its own body, and needs no code in any backend. Its
// `estimate_cycles()` is a rough CPU cost, which guides scheduling and never affects results.
// - kElementwise: `apply(row, at)` is called for each element of `get_shape()`. The cost is for
//   one call.
// - kRowReduction: `apply<ColumnAccessor>(row)` is called for each row of `get_shape()`, and visits
//   `ColumnAccessor{i}` for i below `ColumnAccessor::count(matrix)`. The cost is for one of those.
// - kScalar: `apply(row, part)` is called for each of `row_count()` x `part_count()`. The cost is
//   for all parts of one row.
//
// A `ColumnAccessor` addresses one column on the GPU, and a SIMD vector of columns on the CPU.
// `at(matrix, row)` is a reference to the `ColumnAccessor::Real` in that row, `at(bits, row)` is a
// mask, and `at.store(matrix, row, value)` leaves the padding columns zero.
//
// An operator without a category needs a `submit` overload in cpu/kernels and in cuda/kernels.
#pragma once

#include "backend/operators/batch.hpp"
#include "backend/operators/categorical.hpp"
#include "backend/operators/counts.hpp"
#include "backend/operators/estimators.hpp"
#include "backend/operators/importance.hpp"
#include "backend/operators/layers.hpp"
#include "backend/operators/matrix.hpp"
#include "backend/operators/missing_values.hpp"
#include "backend/operators/relational.hpp"
#include "backend/operators/resizing.hpp"

namespace fabia {

/// Each header lists its own operators.
using AllOperators =
    decltype(BatchOperators() + CategoricalOperators() + CountOperators() + EstimatorOperators() +
             ImportanceOperators() + LayerOperators() + MatrixOperators() +
             MissingValueOperators() + RelationalOperators() + ResizingOperators());

}  // namespace fabia
