#include "relational/common/fit_context.hpp"

#include <cmath>

#include "core/validation.hpp"

namespace fabia::relational {

Device select_sweep_device(const Device& device, std::size_t pair_count) {
  constexpr std::size_t kMinGpuPairCount = 1'000'000;
  return select_device(device, pair_count < kMinGpuPairCount);
}

FitContext::FitContext(const FitOptions& options, const Device& device)
    : options_(options),
      backend_(create_backend(device)),
      key_(random::derive_key(options.seed, random::RandomDomain::kTrain)) {
  constexpr int kMaxLayerCount = 16, kMaxLayerWidth = 4096;
  if (options.hidden)
    hidden_widths_ = require_hidden_widths(*options.hidden, kMaxLayerCount, kMaxLayerWidth);
}

void FitContext::report_progress(std::int64_t step, double bound, int model_size) const {
  require<Diverged>(std::isfinite(bound), "training diverged by step ", step, ": the bound is ",
                    bound);
  if (options_.report) options_.report({step, bound, bound, {model_size}});
}

}  // namespace fabia::relational
