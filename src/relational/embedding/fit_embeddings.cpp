#include "relational/embedding/fit_embeddings.hpp"

namespace fabia::relational {

PairNetwork fit_embeddings(Backend& backend, const PairNetworkConfig& network_config,
                           const EmbeddingTrainingConfig& training_config, PairSampler& sampler,
                           random::Key key) {
  // Priors that are learned any earlier shrink every dimension to zero.
  constexpr double kFixedPriorFraction = 0.3;
  const std::int64_t step_count = training_config.step_count;
  const LearningRateSchedule schedule{.rate = training_config.learning_rate,
                                      .decay_start = step_count / 2,
                                      .decay_end = step_count};
  EmbeddingOptimizer optimizer(backend, network_config, schedule, sampler.get_max_batch_size(),
                               key);
  while (optimizer.get_step_count() < step_count) {
    optimizer.run_epochs(sampler.sample_epoch(), training_config.epochs_per_sample,
                         training_config.get_likelihood_weight());
    const std::int64_t step = optimizer.get_step_count();
    if (step < training_config.first_evaluation_step ||
        step % training_config.evaluation_interval != 0)
      continue;
    training_config.evaluate(optimizer);
    if (training_config.learns_priors && step >= kFixedPriorFraction * step_count)
      optimizer.update_priors();
  }
  return optimizer.download_network();
}

}  // namespace fabia::relational
