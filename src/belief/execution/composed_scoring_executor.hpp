// Log weights from a sequence of single operators. It supports every backend and likelihood.
#pragma once

#include "belief/execution/forward_pass.hpp"

namespace fabia::belief {

/// Reads the rows and keys from `pass.observed`, which every batch must have been gathered into.
/// The activations that `pass` retains are valid after each call.
class ComposedScoringExecutor final : public ScoringExecutor {
 public:
  /// Without `samples_latents`, the units already in `pass` are scored, and log q is zero. The
  /// arguments must outlive the executor.
  ComposedScoringExecutor(Backend& backend, const NetworkDescription& network,
                          const ForwardPass& pass, bool samples_latents)
      : backend_(backend), network_(network), pass_(pass), samples_latents_(samples_latents) {}

  void compute_log_weights(const ScoringBatch& batch) override {
    backend_.run_repeated(1, [&] {
      if (samples_latents_)
        pass_.sample_latents(backend_, network_, network_.get_depth(), batch.shifts);
      pass_.compute_log_joint(backend_, network_);
      backend_.run(ReducePartialSums{pass_.get_log_weight_terms(0), batch.log_weights});
    });
  }

 private:
  Backend& backend_;
  const NetworkDescription& network_;
  const ForwardPass& pass_;
  bool samples_latents_;
};

}  // namespace fabia::belief
