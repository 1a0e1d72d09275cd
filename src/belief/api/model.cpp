#include "fabia/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>

#include "belief/api/preconditions.hpp"
#include "belief/common/limits.hpp"
#include "belief/inference/ancestral_sampling.hpp"
#include "belief/inference/evaluator.hpp"
#include "belief/inference/mean_field.hpp"
#include "belief/inference/topic_ranking.hpp"
#include "belief/network/validation.hpp"
#include "core/resource_limits.hpp"
#include "core/value_validation.hpp"

namespace fabia {

using namespace belief;

static_assert(Model::kMaxExactUnits == kMaxExactUnits);

namespace {

constexpr std::int64_t kMaxSampleCount = 10'000'000;

void validate_scoring_arguments(const Data& data, std::int64_t samples, const Model& model) {
  require_column_count(data, model);
  require_between("samples", samples, 1, kMaxSampleCount);
}

/// Below these sizes, copies and launches take a GPU longer than the whole job takes the CPU.
constexpr double kMinGpuProductCount = 1e7;  // draws times weights
constexpr double kMinGpuTransformWeights =
    2e6;  // of the first layer, which is applied once per row

ScoreOptions select_options(ScoreOptions options, bool is_small) {
  options.device = select_device(options.device, is_small);
  return options;
}

/// Returns `options` with the device that scores `data` fastest. With `may_enumerate`, a small
/// network takes one draw per state instead of `sample_count` draws.
ScoreOptions select_scoring_options(const Model& model, const Data& data, std::int64_t sample_count,
                                    bool may_enumerate, const ScoreOptions& options) {
  double weight_count = 0;
  std::int64_t unit_count = 0;
  for (const Layer& layer : model.parameters().generative) {
    weight_count += layer.weights.values.size() + layer.bias.size();
    unit_count += layer.weights.rows;
  }
  if (may_enumerate && unit_count <= kMaxExactUnits) sample_count = 1 << unit_count;
  return select_options(options, weight_count * data.rows() * sample_count < kMinGpuProductCount);
}

}  // namespace

struct Model::State {
  /// Index 0 is for the CPU, and 1 for CUDA.
  template <class T>
  using DeviceCache = std::array<std::optional<T>, 2>;

  State(Parameters parameters, Provenance provenance)
      : parameters(std::move(parameters)), provenance(std::move(provenance)) {}

  /// Uploads the parameters once per device, so that scoring one row costs only that row.
  template <class T, class... Arguments>
  const T& get_device_parameters(DeviceCache<T>& cache, const Device& device,
                                 Arguments... arguments) const {
    const std::lock_guard lock(mutex);
    std::optional<T>& entry = cache[device.is_cuda()];
    return entry ? *entry : entry.emplace(*create_backend(device), parameters, arguments...);
  }
  const Network& get_network(const ScoreOptions& options) const {
    return get_device_parameters(networks, options.device, Network::Mode::kScoring);
  }
  const MeanFieldInference& get_mean_field(const ScoreOptions& options) const {
    return get_device_parameters(mean_fields, options.device);
  }
  Evaluator create_evaluator(const ScoreOptions& options) const {
    return {get_network(options), options};
  }
  /// `Parameters` describes exactly one column block.
  template <class Table>
  Table sample_table(std::int64_t row_count, std::int64_t token_count,
                     const ScoreOptions& options) const {
    return std::get<Table>(std::move(sample_observations(
        get_network(options), parameters.generative[0], row_count, token_count, options)[0]));
  }

  Parameters parameters;
  Provenance provenance;
  mutable std::mutex mutex;
  mutable DeviceCache<Network> networks;
  mutable DeviceCache<MeanFieldInference> mean_fields;
};

Model::Model(Parameters parameters, Provenance provenance)
    : state_(std::make_shared<State>(std::move(parameters), std::move(provenance))) {
  validate_parameters(state_->parameters);
  validate_provenance(state_->provenance, columns());
}

int Model::columns() const { return static_cast<int>(parameters().column_means.size()); }

std::vector<int> Model::hidden() const {
  std::vector<int> widths;
  for (const auto& unit_ids : parameters().unit_ids)
    widths.push_back(static_cast<int>(unit_ids.size()));
  return widths;
}

const Parameters& Model::parameters() const { return state_->parameters; }
const Provenance& Model::provenance() const { return state_->provenance; }

Model Model::independent() const {
  const std::vector<float>& means = parameters().column_means;
  const Layer bias_layer{Array(0, columns()),
                         create_observed_layer(parameters())
                             .initialize_bias(means, std::max<std::int64_t>(1, provenance().rows))};
  Provenance baseline_provenance;
  baseline_provenance.columns = provenance().columns;
  baseline_provenance.rows = provenance().rows;
  baseline_provenance.notes = provenance().notes;
  return Model({{bias_layer}, {}, {}, means, parameters().likelihood, parameters().groups},
               std::move(baseline_provenance));
}

std::vector<double> Model::elbo(const Data& data, std::int64_t samples,
                                const ScoreOptions& options) const {
  validate_scoring_arguments(data, samples, *this);
  return state_->create_evaluator(select_scoring_options(*this, data, samples, false, options))
      .compute_elbo(data, samples);
}

std::vector<double> Model::log_likelihood(const Data& data, std::int64_t samples,
                                          const ScoreOptions& options) const {
  validate_scoring_arguments(data, samples, *this);
  return state_->create_evaluator(select_scoring_options(*this, data, samples, true, options))
      .compute_log_likelihood(data, samples);
}

Array Model::transform(const Data& data, std::int64_t layer, std::int64_t samples,
                       const ScoreOptions& options) const {
  validate_scoring_arguments(data, samples, *this);
  if (hidden().empty() && layer == 1) return Array(data.rows(), 0);
  require_parameter(layer >= 1 && layer <= std::ssize(hidden()), "layer", "there is no layer ",
                    layer, ": the model has ", hidden().size(), " hidden layer(s), counted from 1");
  const ScoreOptions selected_options =
      layer == 1 ? select_options(options, 1.0 * columns() * hidden()[0] < kMinGpuTransformWeights)
                 : select_scoring_options(*this, data, samples, false, options);
  return state_->create_evaluator(selected_options)
      .compute_activations(data, static_cast<int>(layer), samples);
}

BitTable Model::sample(std::int64_t rows, const ScoreOptions& options) const {
  require(has_row_format(*this, RowFormat::kCells), "the model is of counts; use sample_documents");
  return state_->sample_table<BitTable>(rows, 0, options);
}

Array Model::predict(const Data& data, std::int64_t samples, const ScoreOptions& options) const {
  require_row_format("predicting cells", *this, RowFormat::kCells);
  require_column_count(data, *this);
  require_between("samples", samples, 1, ScoringRequest::kMaxSamplesPerBatch);
  return state_->create_evaluator(select_scoring_options(*this, data, samples, true, options))
      .predict_values(data, samples);
}

std::vector<Topic> Model::topics(std::int64_t top, const std::optional<Data>& data,
                                 const ScoreOptions& options) const {
  constexpr int kUsageSampleCount = 20'000;
  require_between("top", top, 1, BitTable::kMaxColumns);
  if (data) require_column_count(*data, *this);
  if (hidden().empty()) return {};
  const std::vector<float> usage =
      sample_first_level(state_->get_network(options), kUsageSampleCount, options).column_means();
  std::vector<Topic> topics =
      rank_words(parameters(), provenance().rows, usage, static_cast<int>(top));
  if (data) compute_coherence(topics, *data, parameters(), options.poll);
  return topics;
}

Array Model::topic_means(const Data& documents, const ScoreOptions& options) const {
  require_row_format("fitting the means", *this, RowFormat::kTokens);
  require_column_count(documents, *this);
  return state_->get_mean_field(options).compute_means(documents, options);
}

double Model::perplexity(const Data& observed, const Data& held_out,
                         const ScoreOptions& options) const {
  require_row_format("perplexity", *this, RowFormat::kTokens);
  require_column_count(observed, *this);
  require_column_count(held_out, *this);
  require(observed.rows() == held_out.rows(), "observed has ", observed.rows(),
          " rows and held_out ", held_out.rows(), ", but they must be parts of the same documents");
  std::int64_t token_count = 0;
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < held_out.rows(); ++row)
    token_count += read_count_row(held_out, row, entries);
  require(token_count > 0, "held_out has no tokens");
  const std::vector<double> scores =
      state_->get_mean_field(options).score_held_out_tokens(observed, held_out, options);
  return std::exp(-std::accumulate(scores.begin(), scores.end(), 0.0) / token_count);
}

SparseTable Model::sample_documents(std::int64_t rows, std::optional<std::int64_t> length,
                                    const ScoreOptions& options) const {
  require_row_format("a length", *this, RowFormat::kTokens);
  const std::vector<float>& means = parameters().column_means;
  const std::int64_t token_count = require_between(
      "length", length.value_or(std::llround(std::accumulate(means.begin(), means.end(), 0.0))), 0,
      kMaxTokens);
  require(rows >= 0, "a sample cannot have ", rows, " rows");
  require_memory(16.0 * rows * (1 + std::min<std::int64_t>(token_count, columns())),
                 concat("a sample of ", rows, " rows"));
  return state_->sample_table<SparseTable>(rows, token_count, options);
}

}  // namespace fabia
