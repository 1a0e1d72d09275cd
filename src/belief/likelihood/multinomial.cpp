// Word counts: the tokens of a row are independent samples of one softmax over all columns.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/count_batches.hpp"
#include "belief/likelihood/observation_model.hpp"
#include "belief/likelihood/softmax_sampler.hpp"
#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia::belief {

extern const LikelihoodTraits kMultinomialTraits;

namespace {

/// Added to each word's corpus count, which bounds its probability away from zero.
constexpr double kPseudoCount = 0.1;

/// A word with about this many tokens may owe its weights to one or two documents, so its ranking
/// scale is halved.
constexpr float kRareWordTokenCount = 50;

std::vector<SparseAdamDecay> compute_decays(std::span<const ColumnSums> sums,
                                            std::int64_t row_count, int batch_size) {
  std::vector<SparseAdamDecay> decays;
  for (const ColumnSums& word : sums) {
    const double fraction =
        std::clamp(1.0 * word.document_frequency / row_count, 1.0 / row_count, 1.0);
    // A batch that is as large as the data contains every word.
    const double absence_probability =
        batch_size >= row_count ? 0 : std::pow(1 - fraction, batch_size);
    decays.push_back(SparseAdamDecay::for_interval(1 / (1 - absence_probability)));
  }
  return decays;
}

std::vector<float> compute_log_frequencies(std::span<const ColumnSums> sums) {
  double token_count = 1;
  for (const ColumnSums& word : sums) token_count += word.integer_sum;
  std::vector<float> log_frequencies;
  for (const ColumnSums& word : sums)
    log_frequencies.push_back(std::log(std::max<std::int64_t>(1, word.integer_sum) / token_count));
  return log_frequencies;
}

class CountEncoder final : public BlockEncoder {
 public:
  CountEncoder(Backend& backend, const EncoderConfig& config, int column_count)
      : config_(config),
        ring_(backend, config.slot_count, config.batch_size * config.copy_count, column_count,
              config.index_usage),
        words_per_hash_(config.index_usage == IndexUsage::kForward ? 4 : 0),
        row_hashes_(backend, std::int64_t{config.batch_size} * words_per_hash_) {}

  void set_statistics(Backend& backend, std::span<const ColumnSums> sums,
                      std::int64_t row_count) override {
    if (!decays_.data()) decays_ = Buffer<SparseAdamDecay>(backend, sums.size());
    decays_.upload(backend, compute_decays(sums, row_count, config_.batch_size));
    smoothing_ = static_cast<float>(kPseudoCount / row_count);
    if (config_.has_nvil_baseline) ring_.log_word_frequencies = compute_log_frequencies(sums);
  }

  void encode_batch(Backend& backend, const Data& data, const RowSelection& selection) override {
    ring_.load(backend, data, selection.first_slot, selection.slot_count,
               [&](std::int64_t position) {
                 return selection.get_row_index(position / config_.copy_count);
               });
    if (words_per_hash_ == 0) return;
    row_hashes_.fill(backend, [&](std::uint16_t* words) {
      for (int row = 0; row < config_.batch_size; ++row, words += words_per_hash_) {
        std::memcpy(words, &ring_.get_host_batch(0).hashes[row * config_.copy_count],
                    sizeof(std::uint64_t));
      }
    });
  }

  /// Operators read the counts in place. The table only supplies the row hashes that key scoring.
  PackedTables get_tables() const override {
    return {{row_hashes_.data(), std::int64_t{config_.slot_count} * config_.batch_size,
             words_per_hash_}};
  }

  std::unique_ptr<BlockBatch> create_batch(Backend& backend,
                                           const BatchConfig& config) const override;

 private:
  friend class MultinomialBatch;

  EncoderConfig config_;
  CountBatchRing ring_;
  int words_per_hash_;  // 0 in training, where keys depend on the step
  Buffer<std::uint16_t> row_hashes_;
  Buffer<SparseAdamDecay> decays_;  // one per word
  float smoothing_ = 0;
};

class MultinomialBatch final : public BlockBatch {
 public:
  MultinomialBatch(Backend& backend, const CountEncoder& encoder, const BatchConfig& config)
      : encoder_(encoder),
        config_(config),
        counts_(encoder.ring_.get_view(config.optimizer_state)),
        empty_bits_(backend, counts_.row_count, 0, IndexUsage::kNone),
        input_logits_(backend, counts_.row_count, config.unit_count) {}

  void allocate_output(Backend& backend, BlockOutput output) override {
    const int draw_count = counts_.row_count * config_.sample_count;
    if (!word_logits_) word_logits_ = Matrix(backend, draw_count, counts_.column_count);
    // Vocabulary-sized matrices are large, so the residual overwrites the logits.
    if (output == BlockOutput::kResidual) residual_ = word_logits_;
    if (output != BlockOutput::kFlipScores) return;
    probabilities_ = Matrix(backend, draw_count, counts_.column_count);
    flip_workspace_ = backend.allocate(
        backend.get_flip_workspace_bytes(draw_count, config_.unit_count, counts_.column_count));
  }

  void gather_inputs(Backend&, const GatherFunction& gather) const override {
    gather(encoder_.get_tables().values, empty_bits_, true);
  }

  Affine encode_inputs(Backend& backend, const LayerDescription& layer, const float*,
                       const MatrixView& scratch) const override {
    const MatrixView logits = scratch ? scratch : input_logits_;
    backend.run(MultiplyCounts{counts_, layer.weights.value, layer.bias.value, logits});
    return {.input = empty_bits_, .weights = {}, .bias = logits};
  }

  void update_input_layer(Backend& backend, const LayerDescription& layer, const float*,
                          const MatrixView& logit_gradients) const override {
    backend.run(UpdateFromCounts{counts_, logit_gradients, layer.prior, encoder_.decays_.data(),
                                 config_.optimizer_state, layer.weights, layer.bias});
  }

  void add_log_likelihood(Backend& backend, const Affine& logits,
                          const MatrixView& partial_sums) const override {
    backend.run(ScoreLayer{.affine = logits, .activations = {.logits = word_logits_}});
    backend.run(ScoreCounts{counts_, word_logits_, probabilities_, residual_, partial_sums,
                            encoder_.smoothing_});
  }

  void compute_flip_scores(Backend& backend, const MatrixView& weights, const BitsView& units,
                           const MatrixView& scores) const override {
    backend.run(ComputeMultinomialFlipScores{counts_, probabilities_, weights, units,
                                             flip_workspace_.get(), scores});
  }

  int get_partial_sum_count() const override { return 1; }
  MatrixView get_residual() const override { return residual_; }
  CountsView get_baseline_counts() const override { return counts_; }

 private:
  const CountEncoder& encoder_;
  BatchConfig config_;
  CountsView counts_;
  BitMatrix empty_bits_;  // gives operators the row count
  Matrix input_logits_;
  Matrix word_logits_;
  Matrix probabilities_;
  Matrix residual_;
  Allocation flip_workspace_;
};

std::unique_ptr<BlockBatch> CountEncoder::create_batch(Backend& backend,
                                                       const BatchConfig& config) const {
  return std::make_unique<MultinomialBatch>(backend, *this, config);
}

void append_document(SparseTable& table, const std::vector<float>& logits, std::int64_t token_count,
                     random::Key key) {
  const SoftmaxSampler sampler(logits);
  std::vector<int> counts(logits.size());
  for (std::int64_t token = 0; token < token_count; ++token)
    ++counts[sampler.sample_index(random::derive_key(key, token))];
  for (int word = 0; word < std::ssize(counts); ++word) {
    if (counts[word] == 0) continue;
    table.indices.push_back(word);
    table.values.push_back(counts[word]);
  }
  table.offsets.push_back(std::ssize(table.indices));
}

class MultinomialModel final : public ObservationModel {
 public:
  explicit MultinomialModel(int column_count) : column_count_(column_count) {}

  const LikelihoodTraits& get_traits() const override { return kMultinomialTraits; }
  std::vector<Group> get_softmax_groups() const override { return {{0, column_count_}}; }
  int get_weights_per_unit() const override { return column_count_; }

  void read_row(const Data& data, std::int64_t row, std::vector<Entry>& entries) const override {
    read_count_row(data, row, entries);
  }

  void accumulate_statistics(std::span<const Entry> entries,
                             std::span<ColumnSums> sums) const override {
    for (const auto [column, count] : entries) {
      sums[column].integer_sum += static_cast<std::int64_t>(count);
      ++sums[column].document_frequency;
    }
  }

  std::vector<float> initialize_bias(std::span<const float> means,
                                     std::int64_t row_count) const override {
    std::vector<float> logits;
    for (const double mean : means)
      logits.push_back(static_cast<float>(std::log(mean + kPseudoCount / row_count)));
    return logits;
  }

  /// A word's count is approximately Poisson.
  std::vector<float> compute_variances(std::span<const float> means) const override {
    return {means.begin(), means.end()};
  }

  std::vector<float> compute_ranking_scales(std::span<const float> means,
                                            std::int64_t row_count) const override {
    std::vector<float> scales = ObservationModel::compute_ranking_scales(means, row_count);
    for (int word = 0; word < column_count_ && row_count > 0; ++word) {
      const float token_count = static_cast<float>(row_count) * means[word];
      scales[word] *= token_count / (token_count + kRareWordTokenCount);
    }
    return scales;
  }

  std::int64_t get_encoded_row_bytes() const override { return 0; }
  std::unique_ptr<BlockEncoder> create_encoder(Backend& backend,
                                               const EncoderConfig& config) const override {
    return std::make_unique<CountEncoder>(backend, config, column_count_);
  }

  SampledValues allocate_sample(std::int64_t) const override { return SparseTable{column_count_}; }

  void sample_values(Backend& backend, const SamplingBatch& batch,
                     SampledValues& values) const override {
    const auto& [weights, bias] = batch.host_layer;
    BitTable units(std::ssize(batch.keys), std::max<std::int64_t>(1, weights.rows));
    batch.units.download(backend, units);
    for (int row = 0; row < units.rows(); ++row) {
      if (batch.poll) batch.poll();
      const auto first_bias = bias.begin() + batch.first_column;
      std::vector<float> logits(first_bias, first_bias + column_count_);
      for (int unit = 0; unit < weights.rows; ++unit) {
        if (!units(row, unit)) continue;
        const float* const unit_weights =
            &weights.values[unit * weights.columns + batch.first_column];
        std::transform(logits.begin(), logits.end(), unit_weights, logits.begin(), std::plus());
      }
      append_document(std::get<SparseTable>(values), logits, batch.token_count, batch.keys[row]);
    }
  }

 private:
  int column_count_;
};

std::shared_ptr<const ObservationModel> create_multinomial_model(int column_count,
                                                                 const std::vector<Group>& groups) {
  require_parameter(groups.empty(), "groups", "counts cannot have groups");
  return std::make_shared<MultinomialModel>(column_count);
}

}  // namespace

constinit const LikelihoodTraits kMultinomialTraits{
    .likelihood = Likelihood::kMultinomial,
    .name = "multinomial",
    .data_description = "counts",
    .column_noun = "word",
    .row_format = RowFormat::kTokens,
    .max_column_mean = kMaxTokens,
    .centers_inputs = false,          // centering would make the counts dense
    .has_nonnegative_weights = true,  // a topic that only raises words is easier to interpret
    .training_defaults =
        {
            .learning_rate = 0.01,
            .first_level_mean = 0.1f,
            .free_weight_fraction = 0.8f,  // many weights stay at the lower bound of zero
            // Topics start rare and weak, and earlier shrinkage would remove all of them. By this
            // step the priors are learned, so gFIC counts only the effective parameters.
            .shrinkage_start_step = 1000,
            .max_trial_epochs = 25,  // steps are expensive, and longer trials decide the same
            // The signals are scaled down so far that an unscaled penalty would remove every topic.
            .scales_nvil_penalty = true,
        },
    .create_model = create_multinomial_model,
};

}  // namespace fabia::belief
