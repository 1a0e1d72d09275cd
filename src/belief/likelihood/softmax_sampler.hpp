#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "core/importance.hpp"
#include "core/random.hpp"

namespace fabia::belief {

/// Samples indices from softmax(logits) by inverting the cumulative distribution.
class SoftmaxSampler {
 public:
  explicit SoftmaxSampler(std::span<const float> logits) : cumulative_weights_(logits.size()) {
    const float max_logit = std::ranges::max(logits);
    std::transform_inclusive_scan(
        logits.begin(), logits.end(), cumulative_weights_.begin(), std::plus(),
        [&](float logit) { return double{compute_relative_weight(logit, max_logit)}; });
  }

  int sample_index(random::Key key) const {
    const double threshold = random::to_unit_interval(key) * cumulative_weights_.back();
    return std::ranges::lower_bound(cumulative_weights_, threshold) - cumulative_weights_.begin();
  }

 private:
  std::vector<double> cumulative_weights_;
};

}  // namespace fabia::belief
