#include "belief/api/checkpoint.hpp"

#include <algorithm>
#include <iomanip>

#include "belief/api/serialization.hpp"
#include "belief/common/option_names.hpp"
#include "belief/likelihood/registry.hpp"

namespace fabia::belief {
namespace {

template <class T>
std::string format_option(const T& value) {
  return concat(std::setprecision(15), value);
}
template <class T>
std::string format_option(const std::vector<T>& values) {
  return concat("(", join(values, ", "), ")");
}
template <class T>
std::string format_option(const std::optional<T>& value) {
  return value ? format_option(*value) : "default";
}

/// Describes the first entry of `stored` that `expected` lacks. Returns "" if there is none.
std::string describe_mismatch(const RunSignature& stored, const RunSignature& expected) {
  for (const std::string& entry : stored) {
    if (std::ranges::count(expected, entry) > 0) continue;
    return entry.starts_with("data=") ? "on other data" : "with " + entry;
  }
  return "";
}

}  // namespace

RunSignature compute_run_signature(const TrainOptions& options, const std::string& data_id) {
  return {concat("likelihood=", get_traits(options.likelihood).name),
          "data=" + data_id,
          "hidden=" + format_option(options.hidden),
          concat("estimator=", get_name(options.estimator)),
          concat("select=", get_name(options.select)),
          "steps=" + format_option(options.steps),
          "batch_size=" + format_option(options.batch_size),
          "learning_rate=" + format_option(options.learning_rate),
          "prune_threshold=" + format_option(options.prune_threshold),
          "weight_precision=" + format_option(options.weight_precision),
          "validation=" + format_option(options.validation_share),
          "samples=" + format_option(options.samples),
          "seed=" + format_option(options.seed)};
}

void save_checkpoint(const std::filesystem::path& path, const RunSignature& signature,
                     const Model& model, const std::function<void(io::Writer&)>& save_state) {
  io::Writer file;
  write_model(file, model);
  file.add_metadata("run", io::encode_strings(signature, "the options"));
  save_state(file);
  file.write(path);
}

void load_checkpoint(const std::filesystem::path& path, const RunSignature& signature,
                     const std::function<void(const Model&, io::Reader&)>& load_state) {
  std::string mismatch;
  try {
    io::Reader file(path);
    require(file.has_tensor("state.progress.step"),
            "it holds a model, but not the state of its training");
    mismatch = describe_mismatch(io::decode_strings(file.get_metadata("run"), "run"), signature);
    if (mismatch.empty()) return load_state(read_model(file), file);
  } catch (const InvalidArgument& error) {
    throw BadModelFile(concat("cannot resume from ", path.string(), ": ", error.what()));
  }
  throw InvalidArgument(concat("cannot resume from ", path.string(), ": it is from a run ",
                               mismatch, "; repeat that run, or give another path"));
}

}  // namespace fabia::belief
