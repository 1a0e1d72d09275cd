#include "belief/network/network.hpp"

#include <numeric>

#include "belief/common/archive.hpp"
#include "belief/common/limits.hpp"
#include "belief/likelihood/registry.hpp"

namespace fabia::belief {
namespace {

/// Returns the equivalent layer for inputs from which `center` is not subtracted.
Layer fold_center_into_bias(Layer layer, const std::vector<float>& center) {
  std::vector<double> bias(layer.bias.begin(), layer.bias.end());
  for (int input = 0; input < layer.weights.rows; ++input) {
    for (int output = 0; output < layer.weights.columns; ++output) {
      bias[output] -= double{center[input]} * layer.weights(input, output);
    }
  }
  layer.bias.assign(bias.begin(), bias.end());
  return layer;
}

}  // namespace

DenseLayer::DenseLayer(Backend& backend, const Layer& layer)
    : weights{Matrix(backend, layer.weights)},
      bias{Matrix(backend, 1, layer.weights.columns, layer.bias.data())} {}

void DenseLayer::allocate_moments(Backend& backend) {
  weights.allocate_moments(backend);
  bias.allocate_moments(backend);
}

Layer DenseLayer::download(Backend& backend) const {
  return {weights.value.download(backend), bias.value.download(backend).values};
}

void DenseLayer::serialize(const Archive& archive, int input_count, int output_count) {
  archive("weights", weights, input_count, output_count);
  archive("bias", bias, 1, output_count);
  archive("precision", prior.precision);
  archive("tail", prior.inverse_squared_scale);
  archive("determined", effective_parameter_fraction);
}

Baseline::Baseline(Backend& backend, const Layer& hidden_layer,
                   const std::vector<float>& readout_weights)
    : hidden(backend, hidden_layer),
      readout{Matrix(backend, 1, hidden_layer.weights.columns, readout_weights.data())},
      statistics(backend, 1) {
  allocate_moments(backend);
}

void Baseline::allocate_moments(Backend& backend) {
  hidden.allocate_moments(backend);
  readout.allocate_moments(backend);
}

void Baseline::serialize(const Archive& archive, int input_count) {
  hidden.serialize(archive, input_count, kUnitCount);
  archive("readout", readout, 1, kUnitCount);
  SignalStatistics signal =
      archive.is_loading() ? SignalStatistics() : statistics.download(archive.get_backend())[0];
  archive("mean", signal.mean);
  archive("variance", signal.variance);
  if (archive.is_loading()) statistics = Buffer(archive.get_backend(), std::vector{signal});
}

Network::Network(Backend& backend, const Parameters& parameters, Mode mode)
    : observed(create_observed_layer(parameters)),
      column_means(parameters.column_means),
      mode(mode),
      has_sparse_data(prefers_sparse(
          std::accumulate(column_means.begin(), column_means.end(), 0.0) / column_means.size())) {
  levels.emplace_back().width = static_cast<int>(column_means.size());
  levels[0].center = Buffer(backend, column_means);
  for (const auto& unit_ids : parameters.unit_ids) append_level(backend, unit_ids);
  for (const Layer& layer : parameters.generative) generative.emplace_back(backend, layer);
  for (const Layer& layer : parameters.recognition) recognition.emplace_back(backend, layer);
  if (mode == Mode::kTraining) reset_moments(backend, 0);
}

std::vector<int> Network::get_hidden_widths() const {
  std::vector<int> widths;
  for (int level = 1; level <= get_depth(); ++level) widths.push_back(get_width(level));
  return widths;
}

int Network::get_hidden_unit_count() const {
  const std::vector<int> widths = get_hidden_widths();
  return std::accumulate(widths.begin(), widths.end(), 0);
}

float Network::get_weights_per_unit(int level) const {
  const int weight_count = level == 1 ? observed.get_weights_per_unit() : get_width(level - 1);
  return weight_count * generative[level - 1].effective_parameter_fraction;
}

NetworkDescription Network::describe_network(double prior_scale) const {
  NetworkDescription description;
  description.has_bernoulli_columns_only = observed.has_bernoulli_columns_only();
  for (const Level& level : levels) {
    description.levels.push_back({level.width, level.device_unit_ids.data(),
                                  mode == Mode::kTraining ? level.center.data() : nullptr});
  }
  for (const DenseLayer& layer : generative)
    description.generative.push_back(layer.describe_layer(prior_scale));
  for (const DenseLayer& layer : recognition)
    description.recognition.push_back(layer.describe_layer(prior_scale));
  return description;
}

void Network::append_level(Backend& backend, std::vector<std::uint32_t> unit_ids) {
  Level level;
  level.width = static_cast<int>(unit_ids.size());
  level.device_unit_ids = Buffer(backend, unit_ids);
  level.center =
      Buffer(backend, std::vector(unit_ids.size(), get_hidden_center(std::ssize(levels))));
  level.unit_ids = std::move(unit_ids);
  levels.push_back(std::move(level));
}

void Network::set_column_means(Backend& backend, const std::vector<float>& means) {
  column_means = means;
  levels[0].center.upload(backend, means);
}

void Network::reset_moments(Backend& backend, std::int64_t step) {
  for (DenseLayer& layer : generative) layer.allocate_moments(backend);
  for (DenseLayer& layer : recognition) layer.allocate_moments(backend);
  for (Baseline& baseline : baselines) baseline.allocate_moments(backend);
  moments_start_step = step;
}

Parameters Network::download_parameters(Backend& backend) const {
  Parameters parameters;
  parameters.column_means = column_means;
  parameters.likelihood = observed.get_traits().likelihood;
  parameters.groups = observed.get_categorical_groups();
  std::vector<float> lower_center = observed.get_input_centers(column_means);
  for (int l = 0; l < get_depth(); ++l) {
    const std::vector<float> upper_center(get_width(l + 1), get_hidden_center(l + 1));
    parameters.generative.push_back(
        fold_center_into_bias(generative[l].download(backend), upper_center));
    parameters.recognition.push_back(
        fold_center_into_bias(recognition[l].download(backend), lower_center));
    parameters.unit_ids.push_back(levels[l + 1].unit_ids);
    lower_center = upper_center;
  }
  parameters.generative.push_back(generative.back().download(backend));
  return parameters;
}

void Network::serialize(const Archive& archive, bool has_baselines) {
  Backend& backend = archive.get_backend();
  archive("column_means", column_means, get_width(0));
  if (archive.is_loading()) levels[0].center = Buffer(backend, column_means);
  archive("sparse_data", has_sparse_data, 0, 1);
  archive("prior_strength", prior_strength);
  archive.serialize_count("moments_since", moments_start_step);

  int depth = get_depth();
  archive("depth", depth, 0, kMaxDepth);
  if (archive.is_loading()) levels.resize(1);
  generative.resize(depth + 1);
  recognition.resize(depth);
  baselines.resize(has_baselines ? depth : 0);
  for (int l = 0; l < depth; ++l) {
    auto unit_ids = archive.is_loading() ? std::vector<std::uint32_t>() : levels[l + 1].unit_ids;
    archive(concat("unit_ids.", l), unit_ids);
    require_between("a width", std::ssize(unit_ids), 1, kMaxWidth);
    if (archive.is_loading()) append_level(backend, std::move(unit_ids));
    recognition[l].serialize(archive.open_scope("recognition.", l), get_width(l), get_width(l + 1));
    if (has_baselines) baselines[l].serialize(archive.open_scope("baseline.", l), get_width(l));
  }
  for (int l = 0; l <= depth; ++l)
    generative[l].serialize(archive.open_scope("generative.", l), get_width(l + 1), get_width(l));
}

}  // namespace fabia::belief
