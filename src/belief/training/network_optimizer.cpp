#include "belief/training/network_optimizer.hpp"

#include <algorithm>
#include <utility>

#include "belief/common/archive.hpp"

namespace fabia::belief {
namespace {

/// At the default threshold, a unit is on in 10 of this many rows.
constexpr std::int64_t kMinRowsToPrune = 10'000;

/// Prior updates run on the host, so they are infrequent. They start once the weights have grown.
bool is_prior_update_due(std::int64_t step) {
  return step >= 1000 && step % (step <= 2000 ? 200 : 1000) == 0;
}

}  // namespace

NetworkOptimizer::NetworkOptimizer(Backend& backend, TrainingLoader& loader,
                                   const TrainingConfig& config, Network network, std::int64_t step)
    : backend_(&backend),
      loader_(&loader),
      config_(&config),
      network_(std::move(network)),
      device_state_(backend, 1),
      bound_start_step_(step),
      activation_start_step_(step) {
  state_.step = step;
  state_.moments_start_step = network_.moments_start_step;
  for (const int width : network_.get_hidden_widths()) {
    activation_sums_.emplace_back(backend, 2, width);
    unit_means_.emplace_back(width, UnitMean{0.5f, 0.5f});
  }
}

NetworkOptimizer NetworkOptimizer::create_for_network(Network network) const {
  return NetworkOptimizer(*backend_, *loader_, *config_, std::move(network), get_step());
}

void NetworkOptimizer::run_steps(std::int64_t step_count, const LearningRateSchedule& schedule) {
  state_.schedule = schedule;
  state_.set_step(state_.step, config_->batch_size);
  device_state_.upload(*backend_, {state_});
  const std::int64_t end_step = get_step() + step_count;
  for (std::int64_t step = get_step(); step < end_step;) {
    const std::int64_t loaded_count = loader_->load_batches(step, end_step - step);
    executor_cache_.get_executor(*backend_, network_, *loader_, describe_training())
        .run_steps(loaded_count);
    step += loaded_count;
  }
  state_ = device_state_.download(*backend_)[0];
  unit_means_ = download_unit_means();
}

TrainingDescription NetworkOptimizer::describe_training() const {
  // A prior applies once to the whole dataset, and a gradient is the sum over one batch.
  const double prior_scale = 1.0 * config_->batch_size / loader_->get_row_count();
  const bool shrinks = config_->uses_shrinkage() &&
                       get_step() >= config_->get_likelihood_defaults().shrinkage_start_step;
  TrainingDescription description;
  description.network = network_.describe_network(prior_scale);
  description.estimator = config_->estimator;
  description.sample_count = config_->sample_count;
  description.optimizer_state = device_state_.data();
  for (const Baseline& baseline : network_.baselines) {
    description.baselines.push_back({baseline.hidden.describe_layer(prior_scale), baseline.readout,
                                     baseline.statistics.data()});
  }
  for (int level = 1; level <= network_.get_depth(); ++level) {
    description.shrinkage.push_back(
        {shrinks ? network_.get_weights_per_unit(level) : 0, activation_sums_[level - 1]});
  }
  loader_->describe_source(description);
  return description;
}

void NetworkOptimizer::prune_and_update_priors() {
  if ((get_step() - activation_start_step_) * config_->batch_size >= kMinRowsToPrune) {
    if (config_->selection != Selection::kNone) prune_units();
    for (Matrix& sums : activation_sums_) sums.clear(*backend_);
    activation_start_step_ = get_step();
  }
  if (!config_->weight_precision && is_prior_update_due(get_step()))
    update_priors(*backend_, network_, compute_variances(), loader_->get_row_count());
  state_.bound_sum = 0;
  bound_start_step_ = get_step();
}

void NetworkOptimizer::prune_units() {
  UnitMeans retained_means = unit_means_;
  const std::optional<NetworkMapping> mapping =
      prune_constant_units(retained_means, config_->prune_thresholds, loader_->get_row_count());
  if (!mapping) return;
  *this = create_for_network(resize_network(*backend_, network_, *mapping));
  retained_means.resize(network_.get_depth());
  unit_means_ = std::move(retained_means);
}

void NetworkOptimizer::serialize_network(const Archive& archive, Network& network) const {
  network.serialize(archive, config_->estimator == Estimator::kNvil);
  require(network.get_depth() <= std::ssize(config_->max_widths),
          "a network is deeper than its run allows");
}

void NetworkOptimizer::serialize(const Archive& archive) {
  Network network = network_;
  std::int64_t step = get_step();
  serialize_network(archive, network);
  archive.serialize_count("step", step);
  if (archive.is_loading()) *this = NetworkOptimizer(*backend_, *loader_, *config_, network, step);

  archive("bound_sum", state_.bound_sum);
  archive("bound_start", bound_start_step_, 0, step);
  archive("tally_start", activation_start_step_, 0, step);
  for (int level = 1; level <= network.get_depth(); ++level) {
    archive(concat("tallies.", level), activation_sums_[level - 1], 2, network.get_width(level));
    std::vector<UnitMean>& means = unit_means_[level - 1];
    std::vector<float> interleaved;
    for (const auto [on, off] : means) interleaved.insert(interleaved.end(), {on, off});
    archive(concat("means.", level), interleaved, std::ssize(interleaved));
    for (std::size_t unit = 0; unit < means.size(); ++unit)
      means[unit] = {interleaved[2 * unit], interleaved[2 * unit + 1]};
  }
}

double NetworkOptimizer::get_bound() const {
  return state_.bound_sum /
         static_cast<double>((get_step() - bound_start_step_) * config_->batch_size);
}

double NetworkOptimizer::compute_penalty() const {
  const std::int64_t row_count =
      std::min(get_step() * config_->batch_size, loader_->get_row_count());
  return compute_gfic_penalty(unit_means_, network_, row_count);
}

LevelVariances NetworkOptimizer::compute_variances() const {
  LevelVariances variances{network_.observed.compute_variances(network_.column_means)};
  // A column carries information on its weights only where it is observed.
  std::ranges::transform(variances[0], loader_->get_observed_fractions(), variances[0].begin(),
                         std::multiplies());
  for (const std::vector<UnitMean>& level : unit_means_) {
    std::vector<float>& level_variances = variances.emplace_back();
    for (const UnitMean& unit : level) level_variances.push_back(unit.on * unit.off);
  }
  return variances;
}

UnitMeans NetworkOptimizer::download_unit_means() const {
  const auto step_count = static_cast<float>(get_step() - activation_start_step_);
  UnitMeans means;
  for (const Matrix& level_sums : activation_sums_) {
    const Array sums = level_sums.download(*backend_);
    std::vector<UnitMean>& units = means.emplace_back();
    for (int unit = 0; unit < sums.columns; ++unit)
      units.push_back({.on = sums(0, unit) / step_count, .off = sums(1, unit) / step_count});
  }
  return means;
}

}  // namespace fabia::belief
