#pragma once

#include <filesystem>
#include <memory>

#include "fabia/trainer.hpp"

namespace fabia {

/// Online training on rows that are seen once, with the paper's minibatch gFIC: n is the number of
/// rows so far. Units are shrunk and pruned, but there is no structure search and no validation.
class Stream {
 public:
  explicit Stream(const TrainOptions& options = {});
  /// Resumes from a file that `save` wrote. The options must be those of that stream.
  Stream(const TrainOptions& options, const std::filesystem::path& checkpoint);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  /// Trains one epoch on `rows`, in random order, and does not retain them. The last batch is
  /// padded with repeated rows. Invalid rows throw before any step is taken. A call that throws
  /// later keeps its steps but does not count its rows, so pass them again.
  Progress partial_fit(const Data& rows);
  /// The total row count of all calls to `partial_fit`.
  std::int64_t rows() const;

  /// Both throw InvalidArgument before the first `partial_fit`.
  Model model() const;
  void save(const std::filesystem::path& checkpoint) const;

 private:
  struct Run;
  TrainOptions options_;
  std::unique_ptr<Run> run_;  // null until the first rows arrive
};

}  // namespace fabia
