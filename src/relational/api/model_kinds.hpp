// The properties of each kind of model. Other code queries this table and does not test the kind.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "backend/operators/pair_loss.hpp"
#include "fabia/relational.hpp"

namespace fabia::relational {

struct ModelKindTraits {
  PairModel::Kind kind;
  std::string_view name;  // as stored in model files
  /// The loss of the model's network, if it has one. Model files do not store it.
  PairLoss network_loss = PairLoss::kGaussian;
  bool is_graph = false;
  bool has_blocks = false;
  bool has_intervals = false;
};

inline constexpr auto kModelKinds = std::to_array<ModelKindTraits>({
    {.kind = PairModel::Kind::kFactorization, .name = "factorization", .has_intervals = true},
    {.kind = PairModel::Kind::kLinkModel,
     .name = "link_model",
     .network_loss = PairLoss::kBernoulli,
     .is_graph = true},
    {.kind = PairModel::Kind::kBlockmodel,
     .name = "blockmodel",
     .is_graph = true,
     .has_blocks = true},
    {.kind = PairModel::Kind::kUserClusters, .name = "user_clusters", .has_blocks = true},
});

inline const ModelKindTraits& get_kind_traits(PairModel::Kind kind) {
  return *std::ranges::find(kModelKinds, kind, &ModelKindTraits::kind);
}

/// Returns null if `name` is not that of a relational model.
inline const ModelKindTraits* find_kind_traits(std::string_view name) {
  const auto traits = std::ranges::find(kModelKinds, name, &ModelKindTraits::name);
  return traits == kModelKinds.end() ? nullptr : &*traits;
}

}  // namespace fabia::relational
