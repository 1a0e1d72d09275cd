#include "belief/training/prior.hpp"

#include <algorithm>

namespace fabia::belief {
namespace {

// The precision of recognition weights relative to generative weights. Without a prior, q overfits
// long before p does.
constexpr float kGaussianRecognitionFactor = 4;
constexpr float kCauchyRecognitionFactor = 0.5f;

constexpr double kInitialSquaredScale = 1;
constexpr double kMaxSquaredScale = 16;

/// The data carry less information on a weight between two hidden levels than the variances of its
/// units suggest.
constexpr float kHiddenFreeWeightFraction = 0.5f;

constexpr double kCyclesPerWeight = 10;

float get_free_weight_fraction(const Network& network, int lower_level) {
  return lower_level > 0 ? kHiddenFreeWeightFraction
                         : network.observed.get_training_defaults().free_weight_fraction;
}

WeightPrior make_cauchy_prior(double squared_scale) {
  return {static_cast<float>(2 / squared_scale), static_cast<float>(1 / squared_scale)};
}

struct ScaleEstimate {
  double squared_scale;
  double effective_fraction;  // of the weights
};

/// One step of MacKay's fixed point: the sum of squared weights over the effective parameter count.
/// A weight's Fisher information is approximated by `row_count` times the variances of its units.
ScaleEstimate estimate_scale(const Array& weights, float inverse_squared_scale,
                             const std::vector<float>& input_variances,
                             const std::vector<float>& output_variances, std::int64_t row_count) {
  double sum_of_squares = 0, effective_count = 0, total_information = 0;
  for (int input = 0; input < weights.rows; ++input) {
    for (int output = 0; output < weights.columns; ++output) {
      const float square = weights(input, output) * weights(input, output);
      const float robust_weight = 2 / (1 + inverse_squared_scale * square);  // small for outliers
      const float information =
          static_cast<float>(row_count) * input_variances[input] * output_variances[output];
      sum_of_squares += robust_weight * square;
      effective_count += information / (information + robust_weight * inverse_squared_scale);
      total_information += information;
    }
  }
  if (effective_count == 0) return {1 / inverse_squared_scale, 1};  // a level is constant
  // A scale below the standard error of one weight cannot be distinguished from zero.
  const auto count = static_cast<double>(weights.values.size());
  return {std::min(sum_of_squares / effective_count + count / total_information, kMaxSquaredScale),
          effective_count / count};
}

}  // namespace

void initialize_priors(Network& network, int lower_level, const TrainingConfig& config) {
  DenseLayer& generative = network.generative[lower_level];
  DenseLayer& recognition = network.recognition[lower_level];
  if (config.weight_precision) {
    generative.prior = {.precision = static_cast<float>(*config.weight_precision)};
    recognition.prior = generative.prior * kGaussianRecognitionFactor;
    return;
  }
  generative.prior = make_cauchy_prior(kInitialSquaredScale) * network.prior_strength;
  generative.effective_parameter_fraction = get_free_weight_fraction(network, lower_level);
  recognition.prior = generative.prior * kCauchyRecognitionFactor;
}

void update_priors(Backend& backend, Network& network, const LevelVariances& variances,
                   std::int64_t row_count) {
  struct LayerTask {
    DenseLayer& layer;
    int input_level;
    int output_level;
    float precision_factor;
    Array weights = {};
  };
  std::vector<LayerTask> tasks;
  for (int l = 0; l < network.get_depth(); ++l) {
    tasks.push_back({network.generative[l], l + 1, l, 1});
    tasks.push_back({network.recognition[l], l, l + 1, kCauchyRecognitionFactor});
  }
  double weight_count = 0;
  for (LayerTask& task : tasks) {
    task.weights = task.layer.weights.value.download(backend);
    weight_count += task.weights.values.size();
  }
  backend.run_host_tasks(std::ssize(tasks), kCyclesPerWeight * weight_count, [&](int index) {
    auto& [layer, input_level, output_level, precision_factor, weights] = tasks[index];
    const ScaleEstimate estimate =
        estimate_scale(weights, layer.prior.inverse_squared_scale, variances[input_level],
                       variances[output_level], row_count);
    layer.prior =
        make_cauchy_prior(estimate.squared_scale) * (precision_factor * network.prior_strength);
    layer.effective_parameter_fraction =
        static_cast<float>(estimate.effective_fraction) *
        get_free_weight_fraction(network, std::min(input_level, output_level));
  });
}

void scale_priors(Network& network, float factor) {
  network.prior_strength *= factor;
  for (DenseLayer& layer : network.generative) layer.prior = layer.prior * factor;
  for (DenseLayer& layer : network.recognition) layer.prior = layer.prior * factor;
}

}  // namespace fabia::belief
