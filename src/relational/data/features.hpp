// Features of users, items and nodes, which shift the prior means of their embeddings.
#pragma once

#include <optional>
#include <string_view>

#include "fabia/data.hpp"
#include "relational/common/sparse_matrix.hpp"

namespace fabia::relational {

/// Reads the parameter `name`, which must have `id_count` rows. Centers the columns that are mostly
/// nonzero, and scales each column so that its entries have a magnitude of about 1. Without `data`
/// the result has no columns.
SparseMatrix read_side_features(const std::optional<Data>& data, std::string_view name,
                                int id_count);

/// Appends an empty row, for the ids that training did not see.
inline SparseMatrix append_unseen_row(SparseMatrix features) {
  features.finish_row();
  return features;
}

inline constexpr int kImplicitFeatureCount = 32;

/// Computes the leading singular scores of the sparsity pattern of `ratings`. Which items a user
/// rates is informative about how the user rates them.
SparseMatrix compute_implicit_features(Backend& backend, const SparseMatrix& ratings,
                                       random::Key key);

}  // namespace fabia::relational
