// Binary columns, some of which may form categorical groups. A cell may be missing.
#include <cmath>
#include <numeric>

#include "belief/likelihood/bit_encoder.hpp"
#include "belief/likelihood/observation_model.hpp"
#include "belief/likelihood/softmax_sampler.hpp"
#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia::belief {

extern const LikelihoodTraits kBernoulliTraits;

namespace {

void set_bit(std::uint16_t* words, int column, bool value) {
  std::uint16_t& word = words[column / kPanelWidth];
  word = (word & ~(1 << column % kPanelWidth)) | value << column % kPanelWidth;
}

class BernoulliBatch final : public BlockBatch {
 public:
  BernoulliBatch(Backend& backend, const BitEncoder& encoder, const BatchConfig& config)
      : encoder_(encoder),
        config_(config),
        ones_(backend, encoder.get_config().batch_size * encoder.get_config().copy_count,
              encoder.get_column_count(), encoder.get_config().index_usage, config.is_sparse) {
    const std::span<const Group> groups = encoder.get_groups();
    if (groups.empty()) return;
    std::vector<std::uint16_t> mask(ones_.panel_count());
    for (const auto [first, count] : groups) {
      for (int column = first; column < first + count; ++column) set_bit(mask.data(), column, true);
    }
    groups_ = Buffer(backend, std::vector(groups.begin(), groups.end()));
    categorical_mask_ = Buffer(backend, mask);
  }

  void allocate_inputs(Backend& backend) override {
    if (!has_missing() || missing_mask_.words) return;
    const EncoderConfig& encoding = encoder_.get_config();
    imputed_inputs_ = Matrix(backend, encoding.batch_size, ones_.column_count);
    imputed_logits_ = Matrix(backend, encoding.batch_size, config_.unit_count);
    // The mask takes part only in the gradient. The forward product uses the imputed inputs.
    missing_mask_ = BitMatrix(
        backend, ones_.row_count, ones_.column_count,
        encoding.index_usage == IndexUsage::kForward ? IndexUsage::kNone : encoding.index_usage);
  }

  void allocate_output(Backend& backend, BlockOutput output) override {
    const int draw_count = ones_.row_count * config_.sample_count;
    const int column_count = ones_.column_count;
    const auto allocate_once = [&](Matrix& matrix) {
      if (!matrix) matrix = Matrix(backend, draw_count, column_count);
    };
    if (has_groups() || output == BlockOutput::kPredictions) allocate_once(logits_);
    if (output == BlockOutput::kResidual) allocate_once(residual_);
    if (output != BlockOutput::kFlipScores) return;
    allocate_once(on_);
    allocate_once(off_);
    flip_workspace_ = backend.allocate(
        backend.get_flip_workspace_bytes(draw_count, config_.unit_count, column_count));
    if (!has_groups()) return;
    exp_weights_ = Matrix(backend, column_count, config_.unit_count);
    exp_negative_weights_ = Matrix(backend, column_count, config_.unit_count);
  }

  void gather_inputs(Backend& backend, const GatherFunction& gather) const override {
    const PackedTables tables = encoder_.get_tables();
    gather(tables.values, ones_, true);
    if (!has_missing()) return;
    gather(tables.missing_mask, missing_mask_, false);
    const MatrixView means{config_.column_means, 1, ones_.column_count, 1};
    backend.run(
        FillMissingInputs{missing_mask_, means, encoder_.get_probabilities(), imputed_inputs_});
  }

  Affine encode_inputs(Backend& backend, const LayerDescription& layer, const float* center,
                       const MatrixView& scratch) const override {
    Affine affine{ones_, center, layer.weights.value, layer.bias.value};
    if (!has_missing()) return affine;
    affine.bias = scratch ? scratch : imputed_logits_;
    backend.run(Multiply{imputed_inputs_, layer.weights.value, layer.bias.value, affine.bias});
    return affine;
  }

  void update_input_layer(Backend& backend, const LayerDescription& layer, const float* center,
                          const MatrixView& logit_gradients) const override {
    UpdateLayer op{ones_,         center,    logit_gradients, layer.prior, config_.optimizer_state,
                   layer.weights, layer.bias};
    op.missing_mask = get_missing_mask();
    backend.run(op);
  }

  void add_log_likelihood(Backend& backend, const Affine& logits,
                          const MatrixView& partial_sums) const override {
    backend.run(ScoreLayer{.affine = logits,
                           .units = ones_,
                           .activations = {logits_, on_, off_, residual_},
                           .log_prob = partial_sums,
                           .missing_mask = get_missing_mask(),
                           .categorical_mask = categorical_mask_.data()});
    if (!has_groups()) return;
    backend.run(ScoreGroups{get_cells(), logits_, residual_,
                            partial_sums.slice_rows(ones_.panel_count(), get_group_part_count())});
  }

  void compute_flip_scores(Backend& backend, const MatrixView& weights, const BitsView& units,
                           const MatrixView& scores) const override {
    backend.run(ComputeBernoulliFlipScores{ones_, on_, off_, weights, units, flip_workspace_.get(),
                                           scores});
    if (!has_groups()) return;
    backend.run(Transpose{weights, exp_weights_});
    backend.run(ComputeExpTables{exp_weights_, exp_negative_weights_});
    backend.run(ComputeCategoricalFlipScores{get_cells(), logits_, exp_weights_,
                                             exp_negative_weights_, units, scores});
  }

  void predict_values(Backend& backend, const MatrixView& importance_weights,
                      const MatrixView& predictions) const override {
    const PredictCells op{get_cells(), logits_, importance_weights, predictions};
    backend.run(op);
    if (has_groups()) backend.run(PredictGroups{op});
  }

  int get_partial_sum_count() const override {
    return ones_.panel_count() + get_group_part_count();
  }
  MatrixView get_residual() const override { return residual_; }
  BitsView get_bits() const override { return ones_; }
  BitsView get_missing_mask() const override {
    return has_missing() ? BitsView(missing_mask_) : BitsView();
  }

 private:
  bool has_missing() const { return encoder_.get_tables().missing_mask.words != nullptr; }
  bool has_groups() const { return get_group_count() > 0; }
  int get_group_count() const { return static_cast<int>(groups_.size()); }
  int get_group_part_count() const {
    return ceil_div(get_group_count(), ScoreGroups::kGroupsPerPart);
  }
  CellsView get_cells() const {
    return {ones_, get_missing_mask(), groups_.data(), get_group_count()};
  }

  const BitEncoder& encoder_;
  BatchConfig config_;
  Buffer<Group> groups_;
  Buffer<std::uint16_t> categorical_mask_;  // one bit per column

  BitMatrix ones_;
  BitMatrix missing_mask_;
  Matrix imputed_inputs_;
  Matrix imputed_logits_;

  Matrix logits_;
  Matrix on_;
  Matrix off_;
  Matrix residual_;
  Allocation flip_workspace_;
  Matrix exp_weights_;
  Matrix exp_negative_weights_;
};

class BernoulliEncoder final : public BitEncoder {
 public:
  using BitEncoder::BitEncoder;

  std::unique_ptr<BlockBatch> create_batch(Backend& backend,
                                           const BatchConfig& config) const override {
    return std::make_unique<BernoulliBatch>(backend, *this, config);
  }
};

class BernoulliModel final : public ObservationModel {
 public:
  BernoulliModel(int column_count, const std::vector<Group>& groups)
      : column_count_(column_count), groups_(groups) {
    int next_column = 0;
    for (const auto [first, count] : groups) {
      require(first >= next_column && count >= 2 && count <= column_count - first, "a group has ",
              count, " columns from column ", first,
              " on, but groups must be in order, disjoint, of 2 columns or more, and within the ",
              column_count, " columns");
      next_column = first + count;
    }
  }

  const LikelihoodTraits& get_traits() const override { return kBernoulliTraits; }
  std::vector<Group> get_categorical_groups() const override { return groups_; }
  int get_weights_per_unit() const override { return column_count_ - std::ssize(groups_); }
  bool has_bernoulli_columns_only() const override { return groups_.empty(); }

  void read_row(const Data& data, std::int64_t row, std::vector<Entry>& entries) const override {
    read_binary_row(data, groups_, row, entries);
  }

  void accumulate_statistics(std::span<const Entry> entries,
                             std::span<ColumnSums> sums) const override {
    for (const auto [column, value] : entries) {
      if (value == 1) {
        ++sums[column].integer_sum;
        ++sums[column].document_frequency;
      } else if (std::isnan(value)) {
        ++sums[column].missing_count;
      } else {
        sums[column].probability_sum +=
            1 + static_cast<std::int64_t>(value * ColumnSums::kProbabilityScale);
      }
    }
  }

  std::vector<float> initialize_bias(std::span<const float> means,
                                     std::int64_t row_count) const override {
    const double smoothing = 0.5 / row_count;  // keeps the logit of a constant column finite
    std::vector<float> logits;
    for (const double mean : means)
      logits.push_back(static_cast<float>(std::log((mean + smoothing) / (1 - mean + smoothing))));
    for (const auto [first, count] : groups_) {
      for (int column = first; column < first + count; ++column)
        logits[column] = static_cast<float>(std::log(means[column] + smoothing));
    }
    return logits;
  }

  std::vector<float> compute_variances(std::span<const float> means) const override {
    std::vector<float> variances;
    for (const float mean : means) variances.push_back(mean * (1 - mean));
    return variances;
  }

  std::vector<double> compute_entropies(std::span<const float> means) const override {
    const auto compute_term = [](double probability) {
      return probability > 0 ? -probability * std::log(probability) : 0;
    };
    std::vector<double> entropies;
    for (const float mean : means) entropies.push_back(compute_term(mean) + compute_term(1 - mean));
    for (const auto [first, count] : groups_) {
      for (int column = first; column < first + count; ++column)
        entropies[column] = compute_term(means[column]);
    }
    return entropies;
  }

  std::int64_t get_encoded_row_bytes() const override {
    return ceil_div(column_count_, kPanelWidth) * sizeof(std::uint16_t);
  }
  std::unique_ptr<BlockEncoder> create_encoder(Backend&,
                                               const EncoderConfig& config) const override {
    return std::make_unique<BernoulliEncoder>(config, column_count_, groups_);
  }

  SampledValues allocate_sample(std::int64_t row_count) const override {
    return BitTable(row_count, column_count_, "a sample");
  }

  void sample_values(Backend& backend, const SamplingBatch& batch,
                     SampledValues& values) const override {
    BitTable& table = std::get<BitTable>(values);
    const int row_count = batch.units.row_count;
    std::vector<std::uint32_t> columns(column_count_);
    std::iota(columns.begin(), columns.end(), batch.first_column);
    const Buffer column_ids(backend, columns);
    const BitMatrix bits(backend, row_count, column_count_, IndexUsage::kNone);
    const Matrix logits = groups_.empty() ? Matrix() : Matrix(backend, row_count, column_count_);
    backend.run_once(SampleLayer{.affine = batch.logits,
                                 .keys = batch.device_keys,
                                 .level = 0,
                                 .unit_ids = column_ids.data(),
                                 .units = bits,
                                 .activations = {.logits = logits}});
    bits.download(backend, table, batch.first_row);
    if (groups_.empty()) return;

    // The bits of a group are replaced by one sample of its softmax.
    Array host_logits = logits.download(backend);
    for (int row = 0; row < std::ssize(batch.keys); ++row) {
      for (const auto [first, count] : groups_) {
        const SoftmaxSampler sampler(std::span(&host_logits(row, first), count));
        const int category =
            sampler.sample_index(random::derive_key(batch.keys[row], batch.first_column + first));
        for (int index = 0; index < count; ++index)
          set_bit(table.words(batch.first_row + row), first + index, index == category);
      }
    }
  }

 private:
  int column_count_;
  std::vector<Group> groups_;
};

std::shared_ptr<const ObservationModel> create_bernoulli_model(int column_count,
                                                               const std::vector<Group>& groups) {
  return std::make_shared<BernoulliModel>(column_count, groups);
}

}  // namespace

constinit const LikelihoodTraits kBernoulliTraits{
    .likelihood = Likelihood::kBernoulli,
    .name = "bernoulli",
    .data_description = "a binary table",
    .column_noun = "column",
    .row_format = RowFormat::kCells,
    .max_column_mean = 1,
    .centers_inputs = true,
    .has_nonnegative_weights = false,
    .training_defaults = {},
    .create_model = create_bernoulli_model,
};

}  // namespace fabia::belief
