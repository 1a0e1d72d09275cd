// The plain data that a model consists of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fabia/array.hpp"
#include "fabia/group.hpp"

namespace fabia {

enum class Likelihood {
  kBernoulli,    ///< A cell is 0, 1, the probability of a 1, or NaN for missing.
  kMultinomial,  ///< A row counts the words of a document, and its logits feed a softmax.
};

/// Logits are `input @ weights + bias`, for inputs of 0 and 1.
struct Layer {
  Array weights;
  std::vector<float> bias;
};

/// The parameters of a sigmoid belief network with L hidden levels. Level 0 is the data.
struct Parameters {
  /// L + 1 layers: `generative[l]` maps level l + 1 to level l. The last has no inputs.
  std::vector<Layer> generative;
  /// L layers: `recognition[l]` maps level l to level l + 1.
  std::vector<Layer> recognition;
  /// L lists: a unique id for each unit of level l + 1, which selects its random stream.
  std::vector<std::vector<std::uint32_t>> unit_ids;
  /// The mean of each column of the training data.
  std::vector<float> column_means;
  Likelihood likelihood = Likelihood::kBernoulli;
  /// Categorical column groups, in ascending order. Each group's logits feed a softmax.
  std::vector<Group> groups = {};
};

/// The state of a training run. `bound` and `gfic` are nats per training row, over recent steps.
struct Progress {
  std::int64_t step = 0;
  double bound = 0;
  double gfic = 0;
  std::vector<int> hidden;
  /// The latest mean log-likelihood of the validation rows, if there are any.
  std::optional<double> validation = {};
};

/// Metadata of the run that trained a model.
struct Provenance {
  std::vector<std::string> columns;  ///< Column names, or empty.
  std::int64_t rows = 0;
  std::string estimator;
  std::string select;
  std::vector<int> initial_hidden;
  std::vector<Progress> history;
  /// Whether `initial_hidden` was also the upper limit of the widths.
  bool capped = true;
  std::int64_t validation_rows = 0;
  std::string notes = {};  ///< Arbitrary bytes supplied by the caller.
};

/// A unit of the first hidden level.
struct Topic {
  struct Word {
    int column;
    double score;
  };

  std::vector<Word> words;  ///< In descending order of score.
  double usage;             ///< The fraction of rows in which the unit is on.
  /// The mean normalized pointwise mutual information of pairs of the words, from -1 to 1.
  std::optional<double> coherence = {};
};

}  // namespace fabia
