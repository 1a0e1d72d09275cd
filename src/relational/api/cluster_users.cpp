// Users in blocks: rating = user bias + item bias + mean(user's block, item) + noise.
#include <cmath>

#include "relational/api/model_state.hpp"
#include "relational/api/summary.hpp"
#include "relational/blockmodel/fit_blocks.hpp"
#include "relational/blockmodel/gaussian_block_likelihood.hpp"
#include "relational/embedding/linear_factors.hpp"

namespace fabia {

using namespace relational;

namespace {

/// Fits a factorization of rank zero. Its scorer has the rows (1, bias) for users and (bias, 1) for
/// items.
LinearFactors fit_biases(Backend& backend, const SparseMatrix& ratings) {
  constexpr int kIterationCount = 12, kFixedPriorIterations = 2;
  LinearFactors factors(backend, SparseMatrix(ratings.row_count(), 0),
                        SparseMatrix(ratings.column_count, 0), /*rank=*/0, /*key=*/0);
  factors.set_ratings(ratings);
  for (int iteration = 0; iteration < kIterationCount; ++iteration)
    factors.run_iteration(iteration >= kFixedPriorIterations);
  return factors;
}

/// Returns the columns of `biases`, followed by those of `block_terms` multiplied by `scale`.
Array append_block_terms(const Array& biases, const HostMatrix& block_terms, double scale) {
  const int bias_count = static_cast<int>(biases.columns);
  const auto get_element = [&](int row, int column) {
    return column < bias_count ? biases(row, column)
                               : scale * block_terms(row, column - bias_count);
  };
  return HostMatrix::generate(biases.rows, bias_count + block_terms.column_count, get_element)
      .to_array();
}

}  // namespace

PairModel cluster_users(const Ratings& ratings, const FitOptions& options) {
  require(!ratings.user_features && !ratings.item_features,
          "cluster_users takes neither user_features nor item_features");
  const FitContext context(options, select_sweep_device(options.device, ratings.pairs.size()));
  const Interactions interactions = Interactions::from_ratings(ratings);

  Backend& backend = context.get_backend();
  const SparseMatrix matrix = interactions.to_csr_with_unseen();
  const LinearFactors factors = fit_biases(backend, matrix);
  const BilinearScorer biases = factors.create_scorer(false);
  const double residual_sd = std::sqrt(factors.get_noise_variance());
  SparseMatrix residuals = transform_values(matrix, [&](int user, SparseEntry rating) {
    return (rating.value - biases.left(user, 1) - biases.right(rating.index, 0)) / residual_sd;
  });
  residuals.row_offsets.pop_back();  // the unseen user is not a row of the mixture

  auto likelihood = GaussianBlockLikelihood::from_ratings(backend, residuals);
  Mixture mixture(backend, ratings.users, {&likelihood});
  fit_blocks(context, mixture, SpectralSplitter(residuals), likelihood,
             context.get_hidden_widths());

  const Array responsibilities = select_occupied_blocks(mixture.download_responsibilities());
  return PairModel(
      {.kind = PairModel::Kind::kUserClusters,
       .scorer =
           BilinearScorer{
               append_block_terms(biases.left, get_responsibilities_with_unseen(mixture), 1),
               append_block_terms(biases.right, likelihood.compute_posterior_means(), residual_sd)},
       .size = static_cast<int>(responsibilities.columns),
       .summary = concat("Users in ", describe_blocks(responsibilities, "users"),
                         "\n  data: ", describe_ratings(interactions)),
       .value_scale = interactions.value_scale,
       .rated_items = list_rated_items(interactions),
       .responsibilities = responsibilities});
}

}  // namespace fabia
