#include "fabia/stream.hpp"

#include <algorithm>
#include <cmath>

#include "belief/api/checkpoint.hpp"
#include "belief/api/training_context.hpp"
#include "belief/common/limits.hpp"
#include "belief/likelihood/registry.hpp"
#include "core/validation.hpp"

namespace fabia {

using namespace belief;

namespace {

/// A stream has no last step, so its learning rate is divided by sqrt(1 + step / this).
constexpr double kRateDecaySteps = 2000;
constexpr std::int64_t kStepsPerPoll = 20;

TrainOptions adapt_options(TrainOptions options) {
  require_parameter(
      options.select != Selection::kValidation && !options.validation && !options.validation_share,
      options.select == Selection::kValidation ? "select" : "validation",
      "a stream has no validation; score its model on held-out rows");
  require_parameter(!options.steps, "steps",
                    "a stream has no number of steps: each row is used once");
  if (options.select == Selection::kGfic) options.select = Selection::kShrinkage;
  return options;
}

TrainingConfig create_config(const TrainOptions& options, std::int64_t row_count,
                             int column_count) {
  TrainingConfig config(options, row_count, column_count);
  if (!options.batch_size) config.batch_size = std::min<std::int64_t>(config.batch_size, row_count);
  return config;
}

RunSignature compute_stream_signature(const TrainOptions& options) {
  return compute_run_signature(options, "stream");
}

}  // namespace

struct Stream::Run {
  Run(const TrainOptions& options, std::int64_t initial_row_count,
      ColumnStatistics initial_statistics)
      : initial_row_count(initial_row_count),
        statistics(std::move(initial_statistics)),
        config(create_config(options, initial_row_count, statistics.get_column_count())),
        context(options, config, statistics) {}

  void train_epoch(const Data& data, const std::function<void()>& poll) {
    const std::int64_t& step = context.progress.step;
    const std::int64_t end_step = step + ceil_div<std::int64_t>(data.rows(), config.batch_size);
    context.loader.set_data(data, statistics, step);
    // The priors depend on the means. Where the biases depend on them too, they must stay fixed.
    if (!context.optimizer.get_network().observed.centers_inputs())
      context.optimizer.set_column_means(statistics.get_column_means());
    while (step < end_step) {
      LearningRateSchedule schedule = config.schedule;
      schedule.rate /= std::sqrt(1 + (step - step % kReviewSteps) / kRateDecaySteps);
      context.run_until_review(context.optimizer, std::min(end_step - step, kStepsPerPoll),
                               schedule);
      if (context.is_review_step()) {
        context.optimizer.prune_and_update_priors();
        context.append_history();
      }
      if (poll && step < end_step) poll();
    }
    context.loader.release_data();
  }

  std::int64_t initial_row_count;  // of the first `partial_fit`; it determines the defaults
  ColumnStatistics statistics;
  TrainingConfig config;
  TrainingContext context;
};

Stream::Stream(const TrainOptions& options) : options_(adapt_options(options)) {
  create_config(options_, 1, 1);  // validates the options
}

Stream::Stream(const TrainOptions& options, const std::filesystem::path& checkpoint)
    : Stream(options) {
  const auto load_state = [&](const Model& model, io::Reader& file) {
    const Archive host_archive(nullptr, file);
    ColumnStatistics statistics;
    statistics.serialize(host_archive.open_scope("survey"));
    require(statistics.get_column_count() == model.columns(), "its column statistics have ",
            statistics.get_column_count(), " columns, but its model has ", model.columns());
    std::int64_t initial_row_count = 0;
    host_archive("first_rows", initial_row_count, 1, statistics.row_count);
    run_ = std::make_unique<Run>(options_, initial_row_count, std::move(statistics));
    run_->context.serialize({run_->context.backend.get(), file}, &model);
  };
  load_checkpoint(checkpoint, compute_stream_signature(options_), load_state);
}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

Progress Stream::partial_fit(const Data& rows) {
  if (run_) {
    require(rows.columns() == run_->config.column_count, rows.options().name, " has ",
            rows.columns(), " columns, but the stream has ", run_->config.column_count);
  } else {
    require(rows.rows() > 0, "the first part of a stream has no rows");
  }
  const ColumnStatistics statistics(
      create_observed_layer(options_.likelihood, options_.groups, rows.columns()), rows,
      options_.device, options_.poll);
  if (run_) {
    run_->statistics.add_rows(statistics);
  } else {
    run_ = std::make_unique<Run>(options_, rows.rows(), statistics);
  }
  try {
    run_->train_epoch(rows, options_.poll);
  } catch (...) {
    run_->statistics.add_rows(statistics, -1);  // so that `rows()` is the index to resume from
    if (run_->statistics.row_count == 0) run_.reset();
    throw;
  }
  return run_->context.progress;
}

std::int64_t Stream::rows() const { return run_ ? run_->statistics.row_count : 0; }

Model Stream::model() const {
  require(run_ != nullptr, "the stream has had no rows yet");
  auto [parameters, provenance] = run_->context.create_snapshot(options_.select);
  parameters.column_means = run_->statistics.get_column_means();
  provenance.rows = rows();
  return Model(std::move(parameters), std::move(provenance));
}

void Stream::save(const std::filesystem::path& checkpoint) const {
  save_checkpoint(checkpoint, compute_stream_signature(options_), model(), [&](io::Writer& file) {
    const Archive archive(run_->context.backend.get(), file);
    run_->statistics.serialize(archive.open_scope("survey"));
    archive.serialize_count("first_rows", run_->initial_row_count);
    run_->context.serialize(archive, nullptr);
  });
}

}  // namespace fabia
