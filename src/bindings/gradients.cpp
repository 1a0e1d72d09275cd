// Exposes one training step, on a network that the caller supplies, for comparison with NumPy.
#include "belief/network/validation.hpp"
#include "belief/training/network_optimizer.hpp"
#include "bindings/kernel_runner.hpp"

namespace fabia::bindings {
namespace {

using namespace belief;
using BaselineArrays = std::tuple<Layer, std::vector<float>>;

/// Runs one step at a learning rate of zero; `parameters` apply to centered inputs. Returns Adam's
/// first moments, which equal the gradients after one step.
py::dict compute_gradients(KernelRunner& runner, const Parameters& parameters, const Data& data,
                           const std::string& estimator, const std::string& select,
                           std::int64_t batch_size, double weight_precision, std::int64_t seed,
                           const std::vector<BaselineArrays>& baselines, bool normalizes_signals,
                           std::optional<std::int64_t> sample_count) {
  Backend& backend = runner.backend();
  validate_parameters(parameters);
  require(data.rows() > 0, "data has no rows");
  Network network(backend, parameters, Network::Mode::kTraining);
  require(data.columns() == network.get_width(0), "data has ", data.columns(),
          " columns, but the network has ", network.get_width(0));
  const std::vector<int> widths = network.get_hidden_widths();
  const TrainOptions options{.hidden = std::vector<std::int64_t>(widths.begin(), widths.end()),
                             .likelihood = parameters.likelihood,
                             .estimator = estimator_named(estimator),
                             .select = selection_named(select),
                             .batch_size = batch_size,
                             .weight_precision = weight_precision,
                             .seed = static_cast<std::uint64_t>(seed),
                             .samples = sample_count,
                             .groups = parameters.groups};
  const TrainingConfig config(options, data.rows(), data.columns());
  backend.require_memory(config.estimate_bytes(), concat("a batch of ", batch_size, " rows"));
  const int baseline_count = config.estimator == Estimator::kNvil ? network.get_depth() : 0;
  require(std::ssize(baselines) == baseline_count, estimator, " needs ", baseline_count,
          " baseline(s) here, not ", baselines.size());
  for (int l = 0; l < baseline_count; ++l) {
    const auto& [layer, readout] = baselines[l];
    require(!readout.empty(), "baseline ", l, " has no units");
    validate_layer(layer, concat("baseline ", l), network.get_width(l), std::ssize(readout));
    Baseline& baseline = network.baselines.emplace_back(backend, layer, readout);
    if (!normalizes_signals) baseline.statistics = {};
  }
  for (int l = 0; l < network.get_depth(); ++l) initialize_priors(network, l, config);

  TrainingLoader loader(backend, network.observed, config.batch_size, config.estimator,
                        config.seed);
  loader.set_data(data, ColumnStatistics(network.observed, data, options.device));
  NetworkOptimizer optimizer(backend, loader, config, network, 0);
  optimizer.run_steps(1, LearningRateSchedule{});

  const auto download_moments = [&](const DenseLayer& layer) {
    return py::list(py::make_tuple(runner.fetch(layer.weights.first_moment),
                                   runner.fetch_vector(layer.bias.first_moment)));
  };
  py::list generative, recognition, baseline_moments;
  for (const DenseLayer& layer : network.generative) generative.append(download_moments(layer));
  for (const DenseLayer& layer : network.recognition) recognition.append(download_moments(layer));
  for (const Baseline& baseline : network.baselines) {
    py::list moments = download_moments(baseline.hidden);
    moments.append(runner.fetch_vector(baseline.readout.first_moment));
    baseline_moments.append(moments);
  }
  return py::dict("generative"_a = generative, "recognition"_a = recognition,
                  "baselines"_a = baseline_moments, "bound"_a = optimizer.get_bound());
}

}  // namespace

void bind_gradients(py::class_<KernelRunner>& runner) {
  runner.def("gradients", compute_gradients, "parameters"_a, "data"_a, "estimator"_a, "select"_a,
             "batch_size"_a, "weight_precision"_a, "seed"_a, "baselines"_a, "normalize"_a,
             "samples"_a);
}

}  // namespace fabia::bindings
