// The options of training and scoring a belief network.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabia/data.hpp"
#include "fabia/device.hpp"
#include "fabia/parameters.hpp"

namespace fabia {

enum class Estimator {
  kLocal,  ///< Sums over both values of each unit.
  kNvil,   ///< Score function with learned baselines.
  kVimco,  ///< Score function for the multi-sample bound.
};

enum class Selection {
  kGfic,        ///< Shrinks units, and searches the widths, to maximize gFIC.
  kNone,        ///< Keeps the initial widths.
  kValidation,  ///< Searches the widths to maximize the validation log-likelihood.
  kShrinkage,   ///< Only shrinks units and prunes those that become constant, as the paper does.
};

/// Parse an option's name. They throw InvalidArgument for an unknown one.
Likelihood likelihood_named(std::string_view name);
Estimator estimator_named(std::string_view name);
Selection selection_named(std::string_view name);

/// Empty options get defaults that depend on the data.
struct TrainOptions {
  /// Initial widths, from the level next to the data upwards. A search does not exceed them.
  std::optional<std::vector<std::int64_t>> hidden = {};
  Likelihood likelihood = Likelihood::kBernoulli;
  Estimator estimator = Estimator::kLocal;
  Selection select = Selection::kGfic;
  /// The total number of Adam steps, including those of search trials. Empty: until convergence.
  std::optional<std::int64_t> steps = {};
  std::optional<std::int64_t> batch_size = {};
  std::optional<double> learning_rate = {};
  /// One value, or one for each hidden level.
  std::vector<double> prune_threshold = {0.001};
  /// The precision of a Gaussian weight prior; zero for none. Empty: each layer learns its prior.
  std::optional<double> weight_precision = {};
  std::vector<std::string> columns = {};
  std::uint64_t seed = 0;
  Device device = Device::cpu();
  /// Held-out rows for early stopping and, under `kValidation`, for selecting the widths.
  std::optional<Data> validation = {};
  /// Alternatively, the fraction of the data to hold out. Empty: under `kValidation` 0.1, limited
  /// to the 4,096 rows that are scored; otherwise 0.
  std::optional<double> validation_share = {};
  /// The number of samples per row in a step of `kVimco`.
  std::optional<std::int64_t> samples = {};
  /// Called periodically while data is first read, and in `partial_fit`. Throw from it to cancel.
  std::function<void()> poll = {};
  /// The categorical column groups of a binary table, in ascending order.
  std::vector<Group> groups = {};
  /// Arbitrary bytes that are stored with the model.
  std::string notes = {};
};

struct ScoreOptions {
  std::uint64_t seed = 0;
  Device device = Device::cpu();
  /// Called between batches, on the calling thread. Throw from it to cancel.
  std::function<void()> poll = {};
  /// Whether `log_likelihood`, `predict`, `impute` and `perplexity` first fit q to each row.
  bool refine = true;
};

}  // namespace fabia
