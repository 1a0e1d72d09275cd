// The conditional distribution of a block of data columns. To add one, implement these interfaces
// in one file of this directory and list its traits in registry.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "belief/likelihood/block_batch.hpp"
#include "fabia/parameters.hpp"

namespace fabia::belief {

class ObservationModel;

struct TrainingDefaults {
  std::optional<double> learning_rate = {};  // empty for the estimator's default
  /// The initial activation probability of first-level units, and their center.
  float first_level_mean = 0.5f;
  /// The upper limit of the effective parameter fraction of the data layer's weights.
  float free_weight_fraction = 1;
  std::int64_t shrinkage_start_step = 0;              // a multiple of kReviewSteps
  std::optional<std::int64_t> max_trial_epochs = {};  // of a structure search trial
  /// Whether NVIL scales the gFIC gradient by the factor that normalizes its learning signal.
  bool scales_nvil_penalty = false;
};

/// Determines which methods of `Model` apply, and how validation rows are scored.
enum class RowFormat {
  kCells,   // every column has a value, which may be missing and can be predicted
  kTokens,  // a row counts exchangeable tokens, which can be held out and predicted
};

struct LikelihoodTraits {
  Likelihood likelihood;
  std::string_view name;              // of the option, and in model files
  std::string_view data_description;  // in error messages
  std::string_view column_noun;       // in summaries
  RowFormat row_format;
  float max_column_mean;
  bool centers_inputs;           // on the column means, during training
  bool has_nonnegative_weights;  // in the generative data layer
  TrainingDefaults training_defaults;
  /// Throws InvalidArgument for `groups` that the likelihood does not support.
  std::shared_ptr<const ObservationModel> (*create_model)(int column_count,
                                                          const std::vector<Group>& groups);
};

/// One column's sufficient statistics. They are integers, so that they add in any order and
/// subtract exactly.
struct ColumnSums {
  static constexpr double kProbabilityScale = 1 << 24;

  std::int64_t integer_sum = 0;
  std::int64_t probability_sum = 0;  // of values in (0, 1), times kProbabilityScale
  std::int64_t missing_count = 0;
  std::int64_t document_frequency = 0;  // rows with a value of at least 1
};

/// Sampled first-level units, from which a block's values are sampled.
struct SamplingBatch {
  Affine logits;                      // the block's generative layer, applied to `units`
  const BitMatrix& units;             // may have more rows than `keys`
  const Layer& host_layer;            // the generative layer of all blocks
  int first_column;                   // of the block, in `host_layer`
  std::span<const random::Key> keys;  // one for each row to sample
  const random::Key* device_keys;     // one for each row of `units`
  std::int64_t first_row;             // in the result
  std::int64_t token_count;           // per row, for `RowFormat::kTokens`
  const std::function<void()>& poll;
};

using SampledValues = std::variant<BitTable, SparseTable>;

/// Immutable, and holds no backend memory. Column indices and spans are relative to the block.
class ObservationModel {
 public:
  virtual ~ObservationModel() = default;

  virtual const LikelihoodTraits& get_traits() const = 0;
  /// The column groups that were passed to `create_model`.
  virtual std::vector<Group> get_categorical_groups() const { return {}; }
  /// The column ranges that are normalized together, so that a common offset has no effect.
  virtual std::vector<Group> get_softmax_groups() const { return get_categorical_groups(); }
  /// The number of weights that gFIC counts for one first-level unit.
  virtual int get_weights_per_unit() const = 0;
  /// Whether fused executors may treat the columns as independent Bernoulli variables.
  virtual bool has_bernoulli_columns_only() const { return false; }

  /// `Data::read`, followed by validation of the values.
  virtual void read_row(const Data& data, std::int64_t row, std::vector<Entry>& entries) const = 0;
  virtual void accumulate_statistics(std::span<const Entry> entries,
                                     std::span<ColumnSums> sums) const = 0;

  // These describe the model without hidden units that has the column means `means`.

  virtual std::vector<float> initialize_bias(std::span<const float> means,
                                             std::int64_t row_count) const = 0;
  virtual std::vector<float> compute_variances(std::span<const float> means) const = 0;
  /// The factors that make weights comparable across columns. By default, standard deviations.
  virtual std::vector<float> compute_ranking_scales(std::span<const float> means,
                                                    std::int64_t row_count) const;
  /// Each column's contribution to the entropy of a row. Required for `RowFormat::kCells`.
  virtual std::vector<double> compute_entropies(std::span<const float> means) const;

  /// The size of an encoded row, or 0 if it varies.
  virtual std::int64_t get_encoded_row_bytes() const = 0;
  /// The model must outlive the encoder.
  virtual std::unique_ptr<BlockEncoder> create_encoder(Backend& backend,
                                                       const EncoderConfig& config) const = 0;

  virtual SampledValues allocate_sample(std::int64_t row_count) const = 0;
  /// Stores one batch in the result of `allocate_sample`. Batches arrive in row order.
  virtual void sample_values(Backend& backend, const SamplingBatch& batch,
                             SampledValues& values) const = 0;
};

}  // namespace fabia::belief
