#include <algorithm>
#include <cmath>

#include "core/validation.hpp"
#include "relational/data/observed_pair_sampler.hpp"
#include "relational/embedding/factorization.hpp"
#include "relational/embedding/fit_embeddings.hpp"
#include "relational/embedding/gaussian_noise.hpp"
#include "relational/embedding/network_scoring.hpp"

namespace fabia::relational {
namespace {

constexpr int kInitialNetworkRank = 27;

struct RatingNetwork {
  PairNetwork network;
  double noise_variance;
};

PairNetworkConfig create_rating_config(const FitContext& context, const RatingFeatures& features) {
  using enum PairFeatureType;
  return {
      .loss = PairLoss::kGaussian,
      .pair_features = {{kProduct, kInitialNetworkRank}, {kLeft, 2}, {kRight, 2}, {kIntercept, 1}},
      .hidden_widths = context.get_hidden_widths(),
      .side_features = {features.users, features.items},
      .prior_sd = 0.3};
}

/// Only a variational network learns its priors and its noise variance.
RatingNetwork train_rating_network(const FitContext& context, const Interactions& ratings,
                                   const PairNetworkConfig& config, PairSampler& sampler,
                                   int epoch_count, random::Key key) {
  double noise_variance = kInitialNoiseVariance;
  const auto evaluate_noise = [&](const EmbeddingOptimizer& optimizer) {
    const PairBatch& batch = sampler.get_last_batch();
    const double total_weight = 1.0 * batch.size() * batch.weights.front();  // they are all equal
    const double mean_squared_error = -2 * optimizer.compute_log_likelihood(batch) / total_weight;
    context.report_progress(optimizer.get_step_count(),
                            compute_gaussian_log_likelihood(mean_squared_error, noise_variance) -
                                std::log(ratings.value_scale.scale),
                            kInitialNetworkRank);
    if (config.is_variational)
      noise_variance =
          std::max(kMinNoiseVariance, std::lerp(noise_variance, mean_squared_error, 0.5));
  };
  PairNetwork network = fit_embeddings(context.get_backend(), config,
                                       {.learning_rate = 0.02,
                                        .step_count = epoch_count * sampler.get_batches_per_epoch(),
                                        .epochs_per_sample = 2,
                                        .learns_priors = config.is_variational,
                                        .get_likelihood_weight = [&] { return 1 / noise_variance; },
                                        .evaluate = evaluate_noise},
                                       sampler, key);
  return {std::move(network), noise_variance};
}

FitResult prune_to_result(RatingNetwork trained, const PairNetworkConfig& config) {
  const int rank = trained.network.prune_dimensions();
  return {std::move(trained.network), rank, kInitialNetworkRank, trained.noise_variance,
          concat(config.is_variational ? "variational" : "a point estimate",
                 ", with hidden layers (", join(config.hidden_widths, ", "), ")")};
}

}  // namespace

FitResult fit_variational_network(const FitContext& context, const Interactions& ratings,
                                  const RatingFeatures& features, random::Key key) {
  constexpr int kEpochCount = 100;
  const PairNetworkConfig config = create_rating_config(context, features);
  const auto sampler = create_pair_sampler(context.get_backend(), ratings, key);
  return prune_to_result(train_rating_network(context, ratings, config, *sampler, kEpochCount, key),
                         config);
}

// The training error of a point estimate determines neither its penalty nor its noise variance, so
// both come from one held-out batch.
FitResult fit_point_estimate_network(const FitContext& context, const Interactions& ratings,
                                     const RatingFeatures& features, random::Key key) {
  constexpr int kEpochCount = 40;
  constexpr double kMinPriorSd = 0.1, kMaxPriorSd = 1, kPriorSdFactor = 1.4;
  // Under a strong penalty the error is flat, so the search tolerates a small increase.
  constexpr double kMaxErrorRatio = 1.02;
  PairNetworkConfig config = create_rating_config(context, features);
  config.is_variational = false;
  ObservedPairSampler sampler(context.get_backend(), ratings);
  const auto train_network = [&](double prior_sd) {
    config.prior_sd = prior_sd;
    return train_rating_network(context, ratings, config, sampler, kEpochCount, key).network;
  };
  if (sampler.get_batches_per_epoch() == 1)
    return prune_to_result({train_network(kMinPriorSd), 1}, config);

  const std::size_t held_out_count = sampler.hold_out_batches(1);
  double best_prior_sd = kMinPriorSd, min_error = INFINITY;
  for (double prior_sd = kMinPriorSd;; prior_sd *= kPriorSdFactor) {
    const double error =
        score_pairs(context.get_backend(), train_network(prior_sd),
                    std::span(ratings.pairs).first(held_out_count), 1)
            .compute_mean_squared_error(std::span(ratings.values).first(held_out_count));
    if (error < min_error) {
      min_error = error;
      best_prior_sd = prior_sd;
    }
    if (error > kMaxErrorRatio * min_error || prior_sd > kMaxPriorSd) break;
  }
  sampler.hold_out_batches(0);
  return prune_to_result({train_network(best_prior_sd), min_error}, config);
}

}  // namespace fabia::relational
