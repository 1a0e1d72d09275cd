// The parameters of a belief network in backend memory.
#pragma once

#include <cstdint>
#include <vector>

#include "backend/executors.hpp"
#include "backend/storage.hpp"
#include "belief/likelihood/observed_layer.hpp"
#include "fabia/parameters.hpp"

namespace fabia::belief {

class Archive;

/// The data columns, or the units of one hidden level.
struct Level {
  int width = 0;
  std::vector<std::uint32_t> unit_ids;  // they select the random streams; empty at level 0
  Buffer<std::uint32_t> device_unit_ids;
  Buffer<float> center;  // subtracted from the units in training; at level 0, the column means
};

struct DenseLayer {
  DenseLayer() = default;
  DenseLayer(Backend& backend, const Layer& layer);

  void allocate_moments(Backend& backend);
  Layer download(Backend& backend) const;
  /// The prior is multiplied by `prior_scale`.
  LayerDescription describe_layer(double prior_scale) const {
    return {weights, bias, prior * prior_scale};
  }
  void serialize(const Archive& archive, int input_count, int output_count);

  Parameter weights;
  Parameter bias;
  WeightPrior prior;
  /// The fraction of the weights that the data determine, rather than the prior.
  float effective_parameter_fraction = 1;
};

/// NVIL's predictor of a level's learning signal from the level below it.
struct Baseline {
  static constexpr int kUnitCount = 100;

  Baseline() = default;
  Baseline(Backend& backend, const Layer& hidden_layer, const std::vector<float>& readout_weights);

  void allocate_moments(Backend& backend);
  void serialize(const Archive& archive, int input_count);

  DenseLayer hidden;
  Parameter readout;
  Buffer<SignalStatistics> statistics;  // empty to leave the signals unnormalized
};

/// Lists are indexed as in `Parameters`; `baselines[l]` belongs to `recognition[l]`. Copies share
/// backend memory.
struct Network {
  /// In training, inputs are centered, and the biases apply to centered inputs.
  enum class Mode { kScoring, kTraining };

  Network() = default;
  Network(Backend& backend, const Parameters& parameters, Mode mode);

  int get_depth() const { return static_cast<int>(recognition.size()); }
  /// Returns 0 above the top level.
  int get_width(int level) const { return level <= get_depth() ? levels[level].width : 0; }
  std::vector<int> get_hidden_widths() const;
  int get_hidden_unit_count() const;
  /// gFIC's M for a unit of `level`: its effective number of weights.
  float get_weights_per_unit(int level) const;
  /// The value that training subtracts from the units of a hidden level.
  float get_hidden_center(int level) const {
    return level == 1 ? observed.get_training_defaults().first_level_mean : 0.5f;
  }
  /// The priors are multiplied by `prior_scale`.
  NetworkDescription describe_network(double prior_scale = 1) const;

  void append_level(Backend& backend, std::vector<std::uint32_t> unit_ids);
  void set_column_means(Backend& backend, const std::vector<float>& means);
  /// Allocates zero moments for every parameter, so that Adam restarts at `step`.
  void reset_moments(Backend& backend, std::int64_t step);

  /// Converts a network in training mode to parameters for uncentered inputs.
  Parameters download_parameters(Backend& backend) const;
  /// For training mode. Loading keeps the observed layer and replaces all backend memory.
  void serialize(const Archive& archive, bool has_baselines);

  ObservedLayer observed;
  std::vector<float> column_means;  // the host's copy of `levels[0].center`
  std::vector<Level> levels;
  std::vector<DenseLayer> generative;
  std::vector<DenseLayer> recognition;
  std::vector<Baseline> baselines;  // empty unless the estimator is NVIL
  Mode mode = Mode::kTraining;
  float prior_strength = 1;  // a factor on learned priors
  bool has_sparse_data = false;
  std::int64_t moments_start_step = 0;
};

}  // namespace fabia::belief
