#include "belief/selection/structure_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "belief/common/archive.hpp"
#include "belief/common/limits.hpp"
#include "belief/training/initialization.hpp"
#include "belief/training/unit_merging.hpp"

namespace fabia::belief {
namespace {

// The initial size of removals, as a fraction of a level's width.
constexpr double kFirstSweepFraction = 0.1;
constexpr double kLaterSweepFraction = 0.05;

// Trial ages, in reviews. Only a removal can be evaluated before the first.
constexpr unsigned kMinAge = 4;
constexpr unsigned kMaxAge = 16;

unsigned compute_max_trial_age(const TrainingConfig& config, std::int64_t row_count) {
  const std::optional<std::int64_t> epoch_count = config.get_likelihood_defaults().max_trial_epochs;
  if (!epoch_count) return kMaxAge;
  const std::int64_t age = *epoch_count * row_count / config.batch_size / kReviewSteps;
  return std::bit_floor<unsigned>(std::clamp<std::int64_t>(age, kMinAge, kMaxAge));
}

/// The weight of the gFIC penalty in a trial. A removed unit is hard to recover, and a short trial
/// underestimates its gain, so it is retained if it gains half its penalty. On validation rows only
/// new units have a penalty, a small one, so that noise does not add units.
double get_penalty_weight(StructureMove move, bool selects_by_gfic) {
  if (selects_by_gfic) return move.kind == StructureMove::kRemoveUnits ? 0.5 : 1;
  return move.kind == StructureMove::kAddUnits ? 0.1 : 0;
}

}  // namespace

StructureSearch::StructureSearch(Backend& backend, const TrainingConfig& config,
                                 std::int64_t row_count, ModelScorer scorer)
    : backend_(backend),
      config_(config),
      scorer_(std::move(scorer)),
      max_trial_age_(compute_max_trial_age(config, row_count)),
      queue_(config.max_widths) {}

void StructureSearch::begin_sweep(bool is_first) {
  queue_ = MoveQueue(config_.max_widths, is_first ? kFirstSweepFraction : kLaterSweepFraction,
                     !config_.uses_shrinkage() && !config_.weight_precision);
  changed_fraction_ = 0;
}

void StructureSearch::cancel_sweep() {
  queue_ = MoveQueue(config_.max_widths);
  trial_.reset();
}

void StructureSearch::advance_trial(NetworkOptimizer& incumbent) {
  if (trial_) {
    const std::optional<bool> is_accepted = evaluate_trial(incumbent);
    if (!is_accepted) return;
    if (*is_accepted) {
      const Network& network = incumbent.get_network();
      const bool is_global = trial_->move.level == 0 ||
                             network.get_depth() != trial_->candidate.get_network().get_depth();
      changed_fraction_ +=
          is_global ? 1
                    : 1.0 * trial_->move.unit_count / std::max(1, network.get_hidden_unit_count());
      incumbent = std::move(trial_->candidate);
    }
    queue_.record_outcome(*is_accepted);
    trial_.reset();
  }
  if (const auto move = queue_.select_next_move(incumbent.get_network().get_hidden_widths())) {
    trial_ = Trial{*move, incumbent.create_for_network(apply_move(incumbent, *move)),
                   incumbent.get_step()};
  }
}

void StructureSearch::serialize(const Archive& archive, const NetworkOptimizer& incumbent) {
  queue_.serialize(archive.open_scope("agenda"));
  archive("change", changed_fraction_);
  const auto create_trial = [&] {
    return Trial{{}, incumbent.create_for_network(incumbent.get_network()), 0};
  };
  if (!archive.serialize_presence("trial", trial_, create_trial)) return;
  require(!queue_.empty(), "it has a search trial, but an empty move queue");
  const Archive scope = archive.open_scope("trial");
  trial_->move.serialize(scope, static_cast<int>(config_.max_widths.size()));
  trial_->candidate.serialize(scope.open_scope("challenger"));
  scope("start", trial_->start_step, 0, incumbent.get_step());
  scope("judged_at", trial_->last_evaluation_age, 0, 1 << 30);
  if (scope.serialize_presence("last_lead", trial_->last_difference))
    scope("last_lead", *trial_->last_difference);
}

Network StructureSearch::apply_move(const NetworkOptimizer& incumbent, StructureMove move) const {
  const Network& network = incumbent.get_network();
  if (move.kind == StructureMove::kAddUnits)
    return add_units(backend_, network, move.level, move.unit_count, config_, incumbent.get_step());
  if (!move.is_removal()) {
    Network result = clone_network(backend_, network);
    scale_priors(result, move.kind == StructureMove::kStrengthenPrior ? 2 : 0.5f);
    return result;
  }
  NetworkMapping mapping = make_identity_mapping(network);
  mapping[move.level - 1] =
      select_redundant_units(backend_, scorer_.compute_activations(network, move.level),
                             network.generative[move.level - 1].weights.value.download(backend_),
                             incumbent.compute_variances()[move.level - 1], move.unit_count);
  return resize_network(backend_, network, mapping);
}

std::optional<bool> StructureSearch::evaluate_trial(const NetworkOptimizer& incumbent) {
  auto& [move, candidate, start_step, last_difference, last_evaluation_age] = *trial_;
  // A trial is evaluated at ages that are powers of two.
  const auto age = static_cast<unsigned>((incumbent.get_step() - start_step) / kReviewSteps);
  const unsigned min_age = move.is_removal() ? 1 : kMinAge;
  const unsigned max_age =
      std::min(move.kind == StructureMove::kRemoveUnits ? kMaxAge / 2 : kMaxAge, max_trial_age_);
  if (age < min_age || age == last_evaluation_age || !std::has_single_bit(age)) return std::nullopt;
  // Shrinkage may have pruned all added units.
  if (move.kind == StructureMove::kAddUnits &&
      candidate.get_network().get_hidden_unit_count() <=
          incumbent.get_network().get_hidden_unit_count()) {
    return false;
  }

  const double penalty_weight = get_penalty_weight(move, config_.uses_shrinkage());
  const auto compute_score = [&](const NetworkOptimizer& optimizer) {
    return scorer_.score_network(backend_, optimizer.get_network(),
                                 penalty_weight * optimizer.compute_penalty());
  };
  const ModelScore incumbent_score = compute_score(incumbent);
  const ScoreDifference difference(compute_score(candidate), incumbent_score);
  if (move.is_removal() ? difference.is_non_inferior() : difference.is_significant()) return true;
  // A level is retained only on the evidence that would add it.
  if (age >= max_age)
    return move.kind == StructureMove::kRemoveLevels && difference.mean > -difference.get_margin();

  // Reject a candidate that would still lose if each remaining doubling gained as much as the last.
  last_evaluation_age = age;
  const std::optional<double> previous = std::exchange(last_difference, difference.mean);
  if (!previous) return std::nullopt;
  const double projected_gain =
      std::max(0.0, difference.mean - *previous) * std::log2(max_age / age);
  const double threshold =
      move.is_removal() ? -difference.standard_error - difference.tolerance : 0;
  if (difference.mean + projected_gain < threshold) return false;
  return std::nullopt;
}

}  // namespace fabia::belief
