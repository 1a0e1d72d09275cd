#include <algorithm>
#include <cmath>

#include "core/validation.hpp"
#include "relational/embedding/factorization.hpp"
#include "relational/embedding/linear_factors.hpp"

namespace fabia::relational {

FitResult fit_linear_factorization(const FitContext& context, const Interactions& ratings,
                                   const RatingFeatures& features, random::Key key) {
  constexpr int kMinInitialRank = 20, kMaxInitialRank = 38;
  constexpr int kMinIterations = 10, kMaxIterations = 200, kMaxStalledIterations = 4;
  constexpr int kFixedPriorIterations = 2, kFinalIterations = 3, kPruningInterval = 5;
  constexpr double kMinImprovement = 2e-4;
  constexpr std::size_t kRatingsPerHeldOut = 20, kMinHeldOutCount = 50, kMaxHeldOutCount = 20'000;

  const std::size_t rating_count = ratings.pairs.size();
  const auto [user_count, item_count] = ratings.get_shape_with_unseen();
  const int initial_rank = std::clamp<int>(rating_count / (user_count + item_count) / 2,
                                           kMinInitialRank, kMaxInitialRank);
  LinearFactors factors(context.get_backend(), features.users, features.items, initial_rank, key);
  int iteration = 0;
  const auto run_iteration = [&] {
    const double bound = factors.run_iteration(++iteration > kFixedPriorIterations);
    context.report_progress(iteration, bound - std::log(ratings.value_scale.scale),
                            factors.get_rank());
    if (iteration % kPruningInterval == 0 && iteration >= kMinIterations)
      factors.prune_dimensions();
    return bound;
  };

  // The bound still increases once the model overfits, so early stopping uses held-out ratings.
  std::size_t held_out_count = std::min(rating_count / kRatingsPerHeldOut, kMaxHeldOutCount);
  if (held_out_count < kMinHeldOutCount) held_out_count = 0;
  const auto compute_held_out_error = [&] {
    return factors.create_scorer(false)
        .score_pairs(std::span(ratings.pairs).last(held_out_count))
        .compute_mean_squared_error(std::span(ratings.values).last(held_out_count));
  };
  factors.set_ratings(ratings.to_csr_with_unseen(held_out_count));
  double min_loss = INFINITY;
  for (int stalled_count = 0;
       stalled_count < kMaxStalledIterations && iteration < kMaxIterations;) {
    const double bound = run_iteration();
    if (iteration < kMinIterations) continue;
    const double loss = held_out_count > 0 ? std::log(compute_held_out_error()) : -bound;
    stalled_count = loss < min_loss - kMinImprovement ? 0 : stalled_count + 1;
    if (stalled_count == 0) min_loss = loss;
  }

  factors.set_ratings(ratings.to_csr_with_unseen());
  for (int i = 0; i < kFinalIterations; ++i) run_iteration();
  factors.prune_dimensions();
  return {factors.create_scorer(true), factors.get_rank(), initial_rank,
          factors.get_noise_variance(),
          concat("linear, by ", iteration, " iterations of variational Bayes")};
}

}  // namespace fabia::relational
