// Operators that add or remove the units of a layer. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/views.hpp"

namespace fabia {

/// target(r, c) = source(row_indices[r], column_indices[c]). A null array is the identity, and an
/// index of -1 gives zeros.
struct GatherSubmatrix {
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {source}, .writes = {target}}; }

  MatrixView source;
  const int* row_indices;
  const int* column_indices;
  MatrixView target;
};

/// bias += values @ weights, which folds constant inputs into the bias.
struct FoldInputs {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {values, weights}, .writes = {bias}};
  }

  const float* values;
  MatrixView weights;
  MatrixView bias;
};

using ResizingOperators = OperatorList<GatherSubmatrix, FoldInputs>;

}  // namespace fabia
