#include "relational/data/pair_sampler.hpp"

#include "relational/data/negative_sampler.hpp"
#include "relational/data/observed_pair_sampler.hpp"

namespace fabia::relational {

std::unique_ptr<PairSampler> create_pair_sampler(Backend& backend, const Interactions& interactions,
                                                 random::Key key) {
  if (interactions.unlisted_policy == UnlistedPolicy::kZero)
    return std::make_unique<NegativeSampler>(backend, interactions, key);
  return std::make_unique<ObservedPairSampler>(backend, interactions);
}

}  // namespace fabia::relational
