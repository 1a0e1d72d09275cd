#include "belief/training/initialization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "belief/network/resizing.hpp"
#include "belief/training/prior.hpp"
#include "core/random.hpp"

namespace fabia::belief {
namespace {

constexpr double kWeightScale = 0.02;

class WeightInitializer {
 public:
  explicit WeightInitializer(std::uint64_t seed)
      : key_(random::derive_key(seed, random::RandomDomain::kInitialize)) {}

  /// Uniform weights with standard deviation kWeightScale, and zero biases.
  Layer create_layer(int input_count, int output_count) {
    Layer layer{Array(input_count, output_count), std::vector<float>(output_count)};
    for (float& weight : layer.weights.values) {
      const double uniform = random::to_unit_interval(random::derive_key(key_, weight_count_++));
      weight = static_cast<float>((uniform - 0.5) * std::sqrt(12.0) * kWeightScale);
    }
    return layer;
  }

 private:
  random::Key key_;
  std::uint64_t weight_count_ = 0;
};

std::vector<std::uint32_t> create_unit_ids(int width) {
  std::vector<std::uint32_t> unit_ids(width);
  std::iota(unit_ids.begin(), unit_ids.end(), 0);
  return unit_ids;
}

/// Initializes the priors and the baseline of the layers above `lower_level`.
void initialize_training_state(Backend& backend, Network& network, int lower_level,
                               const TrainingConfig& config, WeightInitializer& initializer) {
  initialize_priors(network, lower_level, config);
  if (config.estimator != Estimator::kNvil) return;
  const Layer hidden =
      initializer.create_layer(network.get_width(lower_level), Baseline::kUnitCount);
  const Layer readout = initializer.create_layer(1, Baseline::kUnitCount);
  network.baselines.emplace_back(backend, hidden, readout.weights.values);
}

void add_top_level(Backend& backend, Network& network, int width, const TrainingConfig& config) {
  WeightInitializer initializer(config.seed);
  const int lower_level = network.get_depth();
  const int lower_width = network.get_width(lower_level);
  network.append_level(backend, create_unit_ids(width));
  network.generative[lower_level].weights =
      DenseLayer(backend, initializer.create_layer(width, lower_width)).weights;
  network.generative.emplace_back(backend, initializer.create_layer(0, width));
  network.recognition.emplace_back(backend, initializer.create_layer(lower_width, width));
  initialize_training_state(backend, network, lower_level, config, initializer);
}

}  // namespace

Network create_initial_network(Backend& backend, const ColumnStatistics& statistics,
                               const TrainingConfig& config) {
  WeightInitializer initializer(config.seed);
  Parameters parameters;
  int lower_width = config.column_count;
  for (const int width : config.initial_widths) {
    parameters.generative.push_back(initializer.create_layer(width, lower_width));
    parameters.recognition.push_back(initializer.create_layer(lower_width, width));
    parameters.unit_ids.push_back(create_unit_ids(width));
    lower_width = width;
  }
  parameters.generative.push_back(initializer.create_layer(0, lower_width));
  parameters.column_means = statistics.get_column_means();
  parameters.likelihood = config.likelihood;
  parameters.groups = config.groups;
  parameters.generative[0].bias =
      config.create_observed_layer().initialize_bias(parameters.column_means, statistics.row_count);
  if (!config.initial_widths.empty()) {
    const float mean = config.get_likelihood_defaults().first_level_mean;
    const float logit = std::log(mean / (1 - mean));
    std::ranges::fill(parameters.recognition[0].bias, logit);
    std::ranges::fill(parameters.generative[1].bias, logit);
  }

  Network network(backend, parameters, Network::Mode::kTraining);
  for (int level = 0; level < network.get_depth(); ++level)
    initialize_training_state(backend, network, level, config, initializer);
  return network;
}

Network add_units(Backend& backend, const Network& network, int level, int count,
                  const TrainingConfig& config, std::int64_t step) {
  NetworkMapping mapping = make_identity_mapping(network);
  if (level <= network.get_depth()) {
    mapping[level - 1].source_indices.resize(network.get_width(level) + count,
                                             UnitMapping::kNewUnit);
  }
  Network result = resize_network(backend, network, mapping);
  if (level > network.get_depth()) add_top_level(backend, result, count, config);
  // Under the old bias correction, zero moments would make the new weights' first steps several
  // times too large.
  result.reset_moments(backend, step);
  return result;
}

}  // namespace fabia::belief
