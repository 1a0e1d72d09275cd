#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fabia/array.hpp"
#include "fabia/bit_table.hpp"
#include "fabia/data.hpp"
#include "fabia/options.hpp"
#include "fabia/parameters.hpp"

namespace fabia {

/// A trained belief network. Immutable, cheap to copy, and thread-safe.
class Model {
 public:
  /// Networks with at most this many hidden units in total get an exact `log_likelihood`.
  static constexpr int kMaxExactUnits = 12;

  explicit Model(Parameters parameters, Provenance provenance = {});

  static Model load(const std::filesystem::path& path);
  /// Replaces `path` atomically.
  void save(const std::filesystem::path& path) const;

  int columns() const;
  /// The widths, from the level next to the data upwards. Empty if the columns are independent.
  std::vector<int> hidden() const;
  const Parameters& parameters() const;
  const Provenance& provenance() const;
  std::string summary() const;
  /// The baseline model without hidden units, fitted to the same training rows.
  Model independent() const;

  /// For each row, the mean of `samples` single-sample variational bounds, in nats.
  std::vector<double> elbo(const Data& data, std::int64_t samples = 10,
                           const ScoreOptions& options = {}) const;

  /// For each row, log p(row) by importance sampling, or exactly for a small network.
  std::vector<double> log_likelihood(const Data& data, std::int64_t samples = 1000,
                                     const ScoreOptions& options = {}) const;

  /// Activation probabilities of a hidden level. Above the first, means over `samples` samples.
  Array transform(const Data& data, std::int64_t layer = 1, std::int64_t samples = 100,
                  const ScoreOptions& options = {}) const;

  /// If `data` is given, each topic's coherence is measured on it.
  std::vector<Topic> topics(std::int64_t top = 10, const std::optional<Data>& data = {},
                            const ScoreOptions& options = {}) const;

  // Methods for models of binary tables.

  BitTable sample(std::int64_t rows, const ScoreOptions& options = {}) const;

  /// Each cell's probability of being 1, given the cells of its row outside its column or group.
  /// By importance sampling, or exactly for a small network.
  Array predict(const Data& data, std::int64_t samples = 1000,
                const ScoreOptions& options = {}) const;

  /// The table with each missing cell replaced by its prediction.
  Array impute(const Data& data, std::int64_t samples = 1000,
               const ScoreOptions& options = {}) const;

  /// For each row, -log p in nats. Each missing cell adds its column's expected contribution, so
  /// that rows with different missing cells are comparable.
  std::vector<double> surprise(const Data& data, std::int64_t samples = 1000,
                               const ScoreOptions& options = {}) const;

  // Methods for models of counts.

  /// The mean-field posterior means of the first level's units for each document.
  Array topic_means(const Data& documents, const ScoreOptions& options = {}) const;

  /// exp(-mean log p) of the `held_out` tokens, given the `observed` tokens of the same document.
  double perplexity(const Data& observed, const Data& held_out,
                    const ScoreOptions& options = {}) const;

  /// `length` defaults to the mean length of the training documents.
  SparseTable sample_documents(std::int64_t rows, std::optional<std::int64_t> length = {},
                               const ScoreOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace fabia
