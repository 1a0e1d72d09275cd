#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabia/array.hpp"
#include "fabia/options.hpp"
#include "fabia/parameters.hpp"

namespace fabia {

namespace relational {
struct ModelState;
}

/// A user and an item, or a source and a target node. Ids start at 0.
struct Pair {
  /// In a prediction, represents an id that training did not see. It is scored with the prior.
  static constexpr int kUnseen = -1;

  friend auto operator<=>(const Pair&, const Pair&) = default;

  int left;
  int right;
};

/// A pair that occurs twice counts as two ratings. Features have one row per user or item, and may
/// have any finite values.
struct Ratings {
  int users = 0;
  int items = 0;
  std::vector<Pair> pairs = {};
  std::vector<double> values = {};
  std::optional<Data> user_features = {};
  std::optional<Data> item_features = {};
};

/// Self-loops and duplicate edges are ignored. A pair in `missing` is unobserved, even if it is
/// also in `edges`. Every other pair is an observed non-edge.
struct Graph {
  int nodes = 0;
  std::vector<Pair> edges = {};
  std::vector<Pair> missing = {};
  bool directed = false;
  std::optional<Data> features = {};
};

struct FitOptions {
  /// The widths of the network's hidden layers. By default `factorize` is linear, `blockmodel` has
  /// one layer of 16 units, and the other functions have no hidden layer.
  std::optional<std::vector<std::int64_t>> hidden = {};
  /// False makes `factorize` fit a point estimate.
  bool variational = true;
  std::uint64_t seed = 0;
  /// Given a GPU, small linear factorizations and blockmodels still run on the CPU.
  Device device = Device::cpu();
  /// Called periodically. `Progress::hidden` holds the rank or the block count, and
  /// `Progress::bound` is per rating, edge or node. Throw from it to cancel the fit.
  std::function<void(const Progress&)> report = {};
};

/// A model of ratings or links. It is immutable, cheap to copy, and thread-safe.
class PairModel {
 public:
  enum class Kind { kFactorization, kLinkModel, kBlockmodel, kUserClusters };

  explicit PairModel(relational::ModelState state);

  static PairModel load(const std::filesystem::path& path);
  /// Replaces `path` atomically. The file stores `notes`, such as the caller's own ids.
  void save(const std::filesystem::path& path, const std::string& notes = {}) const;
  /// As `load` and `save`, with the file's contents in memory.
  static PairModel from_bytes(std::string_view bytes);
  std::string to_bytes(const std::string& notes = {}) const;
  /// The notes of the file that the model was loaded from.
  const std::string& notes() const;

  Kind kind() const;
  /// The numbers of users and items, or the number of nodes twice.
  Pair shape() const;
  /// The rank, or the number of blocks.
  int size() const;
  std::string summary() const;

  /// Returns ratings, clamped to the range of the training ratings, or link probabilities.
  std::vector<double> predict(std::span<const Pair> pairs, const ScoreOptions& options = {}) const;

  struct Intervals {
    std::vector<double> low;
    std::vector<double> high;
  };
  /// Returns the predictive mean minus and plus `deviations` standard deviations. Requires a
  /// factorization.
  Intervals interval(std::span<const Pair> pairs, double deviations,
                     const ScoreOptions& options = {}) const;

  /// Returns up to `count` items that `user` has not rated, in descending order of predicted
  /// rating.
  std::vector<int> recommend(int user, std::int64_t count, const ScoreOptions& options = {}) const;

  /// Nodes or users x blocks, in descending order of block size. Empty for a model without blocks.
  const Array& responsibilities() const;

 private:
  std::shared_ptr<const relational::ModelState> state_;
};

PairModel factorize(const Ratings& ratings, const FitOptions& options = {});
PairModel link_model(const Graph& graph, const FitOptions& options = {});
/// Ignores the direction of edges.
PairModel blockmodel(const Graph& graph, const FitOptions& options = {});
/// `ratings` must not have features.
PairModel cluster_users(const Ratings& ratings, const FitOptions& options = {});

}  // namespace fabia
