// The validated options and the backend of one call to a fit function.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "core/random.hpp"
#include "fabia/relational.hpp"

namespace fabia::relational {

/// Selects the device for a fit that returns to the host after every sweep over `pair_count` pairs.
/// If they are few, a GPU's latency exceeds the time that it saves.
Device select_sweep_device(const Device& device, std::size_t pair_count);

class FitContext {
 public:
  /// `options` must outlive the context. `device` is used in place of `options.device`.
  FitContext(const FitOptions& options, const Device& device);

  Backend& get_backend() const { return *backend_; }
  /// Returns the key of one of the fit's independent random streams.
  random::Key derive_key(std::uint64_t stream) const { return random::derive_key(key_, stream); }
  std::vector<int> get_hidden_widths(std::vector<int> default_widths = {}) const {
    return hidden_widths_.value_or(default_widths);
  }
  /// `model_size` is the rank or the block count. Throws Diverged if `bound` is not finite.
  void report_progress(std::int64_t step, double bound, int model_size) const;

 private:
  const FitOptions& options_;
  std::unique_ptr<Backend> backend_;
  random::Key key_;
  std::optional<std::vector<int>> hidden_widths_;
};

}  // namespace fabia::relational
