// The training procedures for ratings.
#pragma once

#include <string>

#include "relational/common/fit_context.hpp"
#include "relational/data/interactions.hpp"
#include "relational/embedding/pair_scorer.hpp"

namespace fabia::relational {

/// Both matrices include the unseen row.
struct RatingFeatures {
  SparseMatrix users;
  SparseMatrix items;
};

struct FitResult {
  PairScorer scorer;
  int rank;
  int initial_rank;
  double noise_variance;
  std::string method;  // for the model's summary
};

FitResult fit_linear_factorization(const FitContext& context, const Interactions& ratings,
                                   const RatingFeatures& features, random::Key key);
FitResult fit_variational_network(const FitContext& context, const Interactions& ratings,
                                  const RatingFeatures& features, random::Key key);
FitResult fit_point_estimate_network(const FitContext& context, const Interactions& ratings,
                                     const RatingFeatures& features, random::Key key);

}  // namespace fabia::relational
