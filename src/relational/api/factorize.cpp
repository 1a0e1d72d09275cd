// Ratings from user and item factors: selects the method and assembles the model.
#include <cmath>
#include <iomanip>

#include "relational/api/model_state.hpp"
#include "relational/api/summary.hpp"
#include "relational/data/features.hpp"
#include "relational/embedding/factorization.hpp"

namespace fabia {

using namespace relational;

namespace {

SparseMatrix read_rating_features(const std::optional<Data>& data, std::string_view name,
                                  int id_count, bool is_linear) {
  constexpr int kMaxLinearFeatureCount = 2048;  // their Gram matrix is inverted
  SparseMatrix features = append_unseen_row(read_side_features(data, name, id_count));
  if (is_linear && features.column_count > kMaxLinearFeatureCount) {
    throw InvalidArgument(
        concat(name, " has ", features.column_count,
               " columns, but a linear factorization takes at most ", kMaxLinearFeatureCount),
        "hidden", "specify {hidden} to fit a network, which has no such limit");
  }
  return features;
}

}  // namespace

PairModel factorize(const Ratings& ratings, const FitOptions& options) {
  constexpr std::uint64_t kUserFeatureStream = 0, kItemFeatureStream = 1, kFactorStream = 2;
  const bool is_linear = options.variational && !options.hidden;
  const FitContext context(options, is_linear
                                        ? select_sweep_device(options.device, ratings.pairs.size())
                                        : options.device);
  const Interactions interactions = Interactions::from_ratings(ratings);
  const SparseMatrix user_features =
      read_rating_features(ratings.user_features, "user_features", ratings.users, is_linear);
  const SparseMatrix item_features =
      read_rating_features(ratings.item_features, "item_features", ratings.items, is_linear);

  const auto append_implicit_features = [&](const SparseMatrix& features,
                                            const SparseMatrix& matrix, std::uint64_t stream) {
    return concatenate_columns(features, compute_implicit_features(context.get_backend(), matrix,
                                                                   context.derive_key(stream)));
  };
  const SparseMatrix matrix = interactions.to_csr_with_unseen();
  const RatingFeatures features{
      .users = append_implicit_features(user_features, matrix, kUserFeatureStream),
      .items = append_implicit_features(item_features, transpose(matrix), kItemFeatureStream)};
  const auto fit_factors = is_linear             ? fit_linear_factorization
                           : options.variational ? fit_variational_network
                                                 : fit_point_estimate_network;
  FitResult result =
      fit_factors(context, interactions, features, context.derive_key(kFactorStream));

  const std::string summary =
      concat("A factorization of rank ", result.rank, ", ",
             result.rank == result.initial_rank ? "which is all that it started with"
                                                : concat("from ", result.initial_rank),
             "\n  data: ", describe_ratings(interactions), "\n  method: ", result.method,
             "\n  features: ", user_features.column_count, " of users and ",
             item_features.column_count, " of items\n  noise: sd ", std::setprecision(3),
             interactions.value_scale.scale * std::sqrt(result.noise_variance));
  return PairModel({.kind = PairModel::Kind::kFactorization,
                    .scorer = std::move(result.scorer),
                    .size = result.rank,
                    .summary = summary,
                    .value_scale = interactions.value_scale,
                    .noise_variance = result.noise_variance,
                    .rated_items = list_rated_items(interactions)});
}

}  // namespace fabia
