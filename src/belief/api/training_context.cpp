#include "belief/api/training_context.hpp"

#include <cmath>

#include "belief/common/archive.hpp"
#include "belief/common/limits.hpp"
#include "belief/common/option_names.hpp"
#include "belief/inference/topic_ranking.hpp"
#include "belief/network/validation.hpp"
#include "belief/training/initialization.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

/// Throws if the column names are invalid or the run does not fit the device's memory.
std::unique_ptr<Backend> create_training_backend(const TrainOptions& options,
                                                 const TrainingConfig& config) {
  validate_column_names(options.columns, config.column_count);
  std::unique_ptr<Backend> backend = create_backend(options.device);
  backend->require_memory(
      config.estimate_bytes(),
      concat("training hidden=(", join(config.initial_widths, ", "), ") on ", config.column_count,
             " columns with batch_size=", config.batch_size));
  return backend;
}

void serialize_progress(const Archive& archive, Progress& progress) {
  archive.serialize_count("step", progress.step);
  archive("bound", progress.bound);
  archive("gfic", progress.gfic);
  archive("hidden", progress.hidden);
  if (archive.serialize_presence("validation", progress.validation))
    archive("validation", *progress.validation);
}

}  // namespace

TrainingContext::TrainingContext(const TrainOptions& options, const TrainingConfig& config,
                                 const ColumnStatistics& statistics)
    : config(config),
      backend(create_training_backend(options, config)),
      loader(*backend, config.create_observed_layer(), config.batch_size, config.estimator,
             config.seed),
      optimizer(*backend, loader, config, create_initial_network(*backend, statistics, config), 0),
      provenance{.columns = options.columns,
                 .rows = statistics.row_count,
                 .estimator = std::string(get_name(config.estimator)),
                 .select = {},
                 .initial_hidden = config.initial_widths,
                 .history = {},
                 .capped = options.hidden || !config.uses_search(),
                 .notes = options.notes},
      progress{.step = 0, .bound = NAN, .gfic = NAN, .hidden = config.initial_widths} {}

std::int64_t TrainingContext::run_until_review(NetworkOptimizer& active,
                                               std::int64_t max_step_count,
                                               const LearningRateSchedule& schedule) {
  const std::int64_t step_count =
      std::min(max_step_count, kReviewSteps - progress.step % kReviewSteps);
  active.run_steps(step_count, schedule.shift_earlier(progress.step - active.get_step()));
  progress.step += step_count;
  require<Diverged>(std::isfinite(active.get_bound()), "training diverged by step ", progress.step,
                    "; lower learning_rate from ", config.schedule.rate);
  if (&active == &optimizer) {
    progress.bound = optimizer.get_bound();
    progress.gfic = progress.bound - optimizer.compute_penalty();
  }
  return step_count;
}

bool TrainingContext::is_review_step() const { return progress.step % kReviewSteps == 0; }

void TrainingContext::append_history() {
  progress.hidden = optimizer.get_network().get_hidden_widths();
  provenance.history.push_back(progress);
}

std::pair<Parameters, Provenance> TrainingContext::create_snapshot(
    Selection applied_selection) const {
  Provenance model_provenance = provenance;
  model_provenance.select = get_name(applied_selection);
  std::vector<Progress>& history = model_provenance.history;
  if (progress.step > (history.empty() ? 0 : history.back().step)) history.push_back(progress);
  Parameters parameters = optimizer.get_network().download_parameters(*backend);
  orient_units(parameters);
  return {std::move(parameters), std::move(model_provenance)};
}

void TrainingContext::serialize(const Archive& archive, const Model* loaded_model) {
  serialize_progress(archive.open_scope("progress"), progress);
  optimizer.serialize(archive.open_scope("learner"));
  std::size_t record_count = provenance.history.size();
  archive("records", record_count, 0,
          loaded_model ? loaded_model->provenance().history.size() : record_count);
  if (!loaded_model) return;
  const Provenance& loaded = loaded_model->provenance();
  if (provenance.columns.empty()) provenance.columns = loaded.columns;
  require(loaded.columns.empty() || loaded.columns == provenance.columns,
          "its columns have other names, or another order");
  require(loaded_model->parameters().groups == config.groups, "its columns are in other groups");
  if (provenance.notes.empty()) provenance.notes = loaded.notes;
  provenance.history = loaded.history;
  provenance.history.resize(record_count);
}

}  // namespace fabia::belief
