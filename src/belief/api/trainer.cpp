#include "fabia/trainer.hpp"

#include <algorithm>
#include <mutex>

#include "belief/api/checkpoint.hpp"
#include "belief/api/training_context.hpp"
#include "belief/common/limits.hpp"
#include "belief/selection/early_stopping.hpp"
#include "belief/selection/phase_scheduler.hpp"
#include "belief/selection/structure_search.hpp"
#include "belief/selection/validation_split.hpp"
#include "core/validation.hpp"

namespace fabia {

using namespace belief;

static_assert(Trainer::kReviewSteps == kReviewSteps);

class Trainer::Run {
 public:
  Run(const Data& data, const TrainOptions& options)
      : config_(options, data.rows(), data.columns()),
        split_(data, options),
        signature_(compute_run_signature(
            options, concat(data.columns(), " ", split_.statistics.fingerprint))),
        scheduler_(config_, split_.training.rows()),
        context_(options, config_, split_.statistics) {
    context_.loader.set_data(split_.training, split_.statistics);
    Backend& backend = *context_.backend;
    if (split_.validation) {
      const ModelScorer scorer(*split_.validation, ModelScorer::kValidation, config_,
                               options.device);
      context_.provenance.validation_rows = scorer.get_row_count();
      early_stopping_.emplace(backend, scorer, config_.uses_shrinkage());
      if (config_.selection == Selection::kValidation)
        search_.emplace(backend, config_, split_.training.rows(), scorer);
    }
    if (config_.selection == Selection::kGfic) {
      search_.emplace(
          backend, config_, split_.training.rows(),
          ModelScorer(split_.training, ModelScorer::kTraining, config_, options.device));
    }
  }

  Progress advance_steps(std::int64_t step_count) {
    require(step_count >= 0, "cannot advance by ", step_count, " steps");
    run_pending_review();  // the previous call may have run out of memory in it
    while (step_count > 0 && !is_done()) {
      const LearningRateSchedule& schedule = scheduler_.get_schedule();
      NetworkOptimizer& active = select_active_optimizer();
      step_count -= context_.run_until_review(
          active, std::min(step_count, schedule.decay_end - progress_.step), schedule);
      if (context_.is_review_step() || is_last_step()) {
        unpruned_optimizer_ = &active;
        is_review_pending_ = true;
      }
      run_pending_review();
    }
    return progress_;
  }

  bool is_done() const { return is_last_step() && !is_review_pending_; }
  std::optional<std::int64_t> get_total_steps() const { return scheduler_.get_total_steps(); }

  Model create_model() const {
    const Selection selection_without_search =
        config_.uses_shrinkage() ? Selection::kShrinkage : Selection::kNone;
    return std::make_from_tuple<Model>(context_.create_snapshot(
        scheduler_.get_sweep_count() > 0 ? config_.selection : selection_without_search));
  }

  void save_state(const std::filesystem::path& path) {
    run_pending_review();
    save_checkpoint(path, signature_, create_model(),
                    [&](io::Writer& file) { serialize({context_.backend.get(), file}, nullptr); });
  }

  void load_state(const std::filesystem::path& path) {
    load_checkpoint(path, signature_, [&](const Model& model, io::Reader& file) {
      serialize({context_.backend.get(), file}, &model);
    });
  }

  mutable std::mutex mutex;

 private:
  bool is_last_step() const { return progress_.step >= scheduler_.get_schedule().decay_end; }
  NetworkOptimizer* get_candidate() { return search_ ? search_->get_candidate() : nullptr; }

  /// In a trial, the incumbent and the candidate alternate at each review.
  NetworkOptimizer& select_active_optimizer() {
    NetworkOptimizer* const candidate = get_candidate();
    const bool is_behind = candidate && candidate->get_step() < incumbent_.get_step();
    return is_behind && incumbent_.get_step() % kReviewSteps == 0 ? *candidate : incumbent_;
  }

  /// Each part may throw OutOfMemory, and is then retried by the next call.
  void run_pending_review() {
    if (!is_review_pending_) return;
    if (unpruned_optimizer_) unpruned_optimizer_->prune_and_update_priors();
    unpruned_optimizer_ = nullptr;
    if (search_ && !scheduler_.allows_trials(progress_.step)) search_->cancel_sweep();
    if (&select_active_optimizer() == &incumbent_) {
      if (search_) search_->advance_trial(incumbent_);
      if (early_stopping_) update_early_stopping();
      if (!get_candidate() && !is_last_step()) advance_phase();
    }
    context_.append_history();
    is_review_pending_ = false;
  }

  void update_early_stopping() {
    if (is_last_step()) {
      early_stopping_->restore_best(incumbent_, progress_);
    } else if (early_stopping_->is_evaluation_due(incumbent_)) {
      early_stopping_->evaluate_model(incumbent_, progress_);
    }
  }

  void advance_phase() {
    const PhaseTransition transition = scheduler_.select_transition(
        {.history = context_.provenance.history,
         .step = progress_.step,
         .is_overfitting = early_stopping_ && early_stopping_->has_stalled(incumbent_),
         .has_sweep_improved = search_ && search_->has_improved()});
    if (transition == PhaseTransition::kNone) return;
    if (early_stopping_) early_stopping_->restore_best(incumbent_, progress_);
    scheduler_.apply_transition(transition, progress_.step);
    if (transition != PhaseTransition::kSweep) return;
    search_->begin_sweep(scheduler_.get_sweep_count() == 1);
    search_->advance_trial(incumbent_);
  }

  void serialize(const Archive& archive, const Model* loaded_model) {
    context_.serialize(archive, loaded_model);
    scheduler_.serialize(archive.open_scope("course"));
    if (search_) search_->serialize(archive.open_scope("search"), incumbent_);
    if (early_stopping_) early_stopping_->serialize(archive.open_scope("best"), incumbent_);
  }

  TrainingConfig config_;
  ValidationSplit split_;
  RunSignature signature_;
  PhaseScheduler scheduler_;
  TrainingContext context_;
  NetworkOptimizer& incumbent_ = context_.optimizer;
  Progress& progress_ = context_.progress;
  std::optional<StructureSearch> search_;
  std::optional<EarlyStopping> early_stopping_;
  NetworkOptimizer* unpruned_optimizer_ = nullptr;  // awaits the first part of the pending review
  bool is_review_pending_ = false;
};

Trainer::Trainer(BitTable data, const TrainOptions& options)
    : Trainer(Data(std::move(data)), options) {}
Trainer::Trainer(const Data& data, const TrainOptions& options)
    : run_(std::make_unique<Run>(data, options)) {}
Trainer::Trainer(const Data& data, const TrainOptions& options,
                 const std::filesystem::path& checkpoint)
    : Trainer(data, options) {
  run_->load_state(checkpoint);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

bool Trainer::done() const {
  const std::lock_guard lock(run_->mutex);
  return run_->is_done();
}

std::optional<std::int64_t> Trainer::total_steps() const {
  const std::lock_guard lock(run_->mutex);
  return run_->get_total_steps();
}

Progress Trainer::advance(std::int64_t steps) {
  const std::lock_guard lock(run_->mutex);
  return run_->advance_steps(steps);
}

Model Trainer::model() const {
  const std::lock_guard lock(run_->mutex);
  return run_->create_model();
}

void Trainer::save(const std::filesystem::path& checkpoint) {
  const std::lock_guard lock(run_->mutex);
  run_->save_state(checkpoint);
}

Model train(const Data& data, const TrainOptions& options) {
  Trainer trainer(data, options);
  while (!trainer.done()) trainer.advance(Trainer::kReviewSteps);
  return trainer.model();
}

}  // namespace fabia
