// A checkpoint is a model file that also holds the state of its training run.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "belief/common/archive.hpp"
#include "fabia/model.hpp"

namespace fabia::belief {

/// The "name=value" entries that a run must have in common with a checkpoint to resume from it.
using RunSignature = std::vector<std::string>;

/// `data_id` is a fingerprint of the data, or a constant for data that has none.
RunSignature compute_run_signature(const TrainOptions& options, const std::string& data_id);

void save_checkpoint(const std::filesystem::path& path, const RunSignature& signature,
                     const Model& model, const std::function<void(io::Writer&)>& save_state);

/// Throws BadModelFile if the file is not a checkpoint, and InvalidArgument if its signature
/// differs.
void load_checkpoint(const std::filesystem::path& path, const RunSignature& signature,
                     const std::function<void(const Model&, io::Reader&)>& load_state);

}  // namespace fabia::belief
