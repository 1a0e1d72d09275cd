#include "belief/selection/structure_search.hpp"

#include <cmath>

#include "belief/training/initialization.hpp"
#include "belief/training/unit_merging.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::belief;
using namespace fabia::testing;

namespace {

/// Runs a sweep that accepts a move if it does not overshoot `target`. Returns the move count.
int simulate_sweep(std::vector<int>& widths, const std::vector<int>& target) {
  MoveQueue queue({500, 500, 500}, 0.1, false);
  int move_count = 0;
  while (const std::optional<StructureMove> move = queue.select_next_move(widths)) {
    const int width = move->level <= std::ssize(widths) ? widths[move->level - 1] : 0;
    const int target_width = move->level <= std::ssize(target) ? target[move->level - 1] : 0;
    const int new_width = width + (move->is_removal() ? -move->unit_count : move->unit_count);
    const bool is_accepted =
        move->is_removal() ? new_width >= target_width : new_width <= target_width;
    if (is_accepted) {
      widths.resize(std::max<int>(widths.size(), move->level));
      widths[move->level - 1] = new_width;
      if (new_width == 0) widths.resize(move->level - 1);
    }
    queue.record_outcome(is_accepted);
    ++move_count;
  }
  return move_count;
}

/// Returns the widths after 500 steps and one sweep, on a table with four latent causes.
std::vector<int> run_search(const std::vector<std::int64_t>& initial_widths,
                            std::vector<int> max_widths) {
  const BitTable data = make_planted_table(500, 24);
  const Device device = Device::cpu(1);
  TrainingConfig config({.hidden = initial_widths, .batch_size = 32}, data.rows(), data.columns());
  config.prune_thresholds.resize(max_widths.size());
  config.max_widths = std::move(max_widths);
  const std::unique_ptr<Backend> backend = create_backend(device);
  const ObservedLayer observed = config.create_observed_layer();
  const ColumnStatistics statistics(observed, data, device);
  TrainingLoader loader(*backend, observed, config.batch_size, config.estimator, config.seed);
  loader.set_data(data, statistics);
  NetworkOptimizer incumbent(*backend, loader, config,
                             create_initial_network(*backend, statistics, config), 0);
  const auto train_interval = [&](NetworkOptimizer& optimizer) {
    optimizer.run_steps(Trainer::kReviewSteps, config.schedule);
    optimizer.prune_and_update_priors();
  };
  for (int review = 0; review < 5; ++review) train_interval(incumbent);

  StructureSearch search(*backend, config, data.rows(),
                         ModelScorer(data, ModelScorer::kTraining, config, device));
  search.begin_sweep(true);
  for (search.advance_trial(incumbent); search.get_candidate(); search.advance_trial(incumbent)) {
    train_interval(incumbent);
    train_interval(*search.get_candidate());
  }
  return incumbent.get_network().get_hidden_widths();
}

}  // namespace

TEST(a_sweep_reaches_any_size_in_few_moves) {
  for (const std::vector<int>& target : {std::vector<int>{}, {5}, {12, 7, 2}, {400, 3}}) {
    std::vector<int> widths{200, 20};
    CHECK(simulate_sweep(widths, target) < 45);
    CHECK(widths.size() == target.size() || target.size() == 3);
    for (std::size_t l = 0; l < widths.size(); ++l)
      CHECK(std::abs(widths[l] - target[l]) <= target[l] / 8);
  }
}

TEST(move_queue_respects_max_widths) {
  MoveQueue queue({6}, 0.1, false);
  CHECK(queue.select_next_move({6}) == StructureMove{StructureMove::kRemoveUnits, 1, 1});
  queue.record_outcome(false);
  CHECK(!queue.select_next_move({6}));
}

TEST(duplicate_units_are_merged_before_weak_units_are_removed) {
  // Unit 2 is the negation of unit 0, and unit 3 has small weights.
  Array activations(64, 4), weights(4, 1);
  for (int row = 0; row < 64; ++row) {
    for (const int unit : {0, 1, 3}) activations(row, unit) = row >> unit & 1;
    activations(row, 2) = 1 - activations(row, 0);
  }
  const std::unique_ptr<Backend> backend = create_backend(Device::cpu());
  const auto remove_units = [&](std::vector<float> weight_values, int count) {
    weights.values = std::move(weight_values);
    return select_redundant_units(*backend, activations, weights, {1}, count);
  };
  const UnitMapping mapping = remove_units({3, 1, 2, 0.5}, 1);
  CHECK(mapping.source_indices == std::vector{0, 1, 3});
  CHECK(std::abs(mapping.coefficients(0, 2) + 1) < 0.01);
  CHECK(std::abs(mapping.coefficients(1, 2)) < 1e-6);
  CHECK(remove_units({3, 1, 1, 0.5}, 2).source_indices == std::vector{0, 1});
  // Negated units with equal weights cancel, so the merged unit is removed next.
  CHECK(remove_units({2, 1, 2, 0.5}, 2).source_indices == std::vector{1, 3});
}

TEST(search_widens_a_level_that_is_too_narrow) { CHECK(run_search({1}, {9}) == std::vector{4}); }
