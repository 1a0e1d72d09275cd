#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "fabia/bit_table.hpp"
#include "fabia/model.hpp"
#include "fabia/options.hpp"

namespace fabia {

/// A training run that the caller advances:
///
///     fabia::Trainer trainer(data, options);
///     while (!trainer.done()) trainer.advance(100);
///     trainer.model().save(path);
///
/// Another thread may call `model` during `advance`; it blocks until `advance` returns.
class Trainer {
 public:
  /// The number of steps between reviews, which prune units and append to the history.
  static constexpr std::int64_t kReviewSteps = 100;

  /// Takes ownership of the table.
  explicit Trainer(BitTable data, const TrainOptions& options = {});
  explicit Trainer(const Data& data, const TrainOptions& options = {});
  /// Resumes from a file that `save` wrote, with results bitwise identical to an uninterrupted run.
  /// The data and the options must be those of that run, except for the device.
  Trainer(const Data& data, const TrainOptions& options, const std::filesystem::path& checkpoint);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Runs at most `steps` steps. The result does not depend on how a run is divided into calls.
  /// After OutOfMemory the trainer remains valid: call `model`, or free memory and call this again.
  Progress advance(std::int64_t steps);
  bool done() const;
  /// Empty while a run without a step count has not yet converged.
  std::optional<std::int64_t> total_steps() const;
  /// A snapshot of the current model.
  Model model() const;
  /// Replaces `checkpoint` atomically with the complete state. `Model::load` also opens it.
  void save(const std::filesystem::path& checkpoint);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

/// Runs a trainer to completion.
Model train(const Data& data, const TrainOptions& options = {});

}  // namespace fabia
