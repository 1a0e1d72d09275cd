#include "belief/network/validation.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "belief/common/limits.hpp"
#include "belief/likelihood/registry.hpp"
#include "core/validation.hpp"
#include "io/safetensors.hpp"

namespace fabia::belief {
namespace {

bool are_all_finite(const std::vector<float>& values) {
  int has_nonfinite = 0;  // no early exit, so that the loop vectorizes
  for (const float value : values) has_nonfinite |= !std::isfinite(value);
  return !has_nonfinite;
}

}  // namespace

void validate_layer(const Layer& layer, const std::string& name, std::int64_t input_count,
                    std::int64_t output_count) {
  const Array& weights = layer.weights;
  require(weights.rows == input_count && weights.columns == output_count, "the weights of ", name,
          " are ", weights.rows, " x ", weights.columns, ", not ", input_count, " x ",
          output_count);
  require(std::ssize(weights.values) == input_count * output_count, "the weights of ", name,
          " hold ", weights.values.size(), " values, not ", input_count * output_count);
  require(std::ssize(layer.bias) == output_count, name, " has ", layer.bias.size(), " biases, not ",
          output_count);
  require(are_all_finite(weights.values) && are_all_finite(layer.bias), name,
          " holds a value that is not finite");
}

void validate_parameters(const Parameters& parameters) {
  const std::size_t depth = parameters.unit_ids.size();
  require_between("the number of hidden layers", depth, 0, kMaxDepth);
  require(parameters.generative.size() == depth + 1 && parameters.recognition.size() == depth,
          depth, " hidden layer(s) need ", depth + 1, " generative and ", depth,
          " recognition layers, not ", parameters.generative.size(), " and ",
          parameters.recognition.size());
  const float max_mean = get_traits(parameters.likelihood).max_column_mean;
  for (const float mean : parameters.column_means)
    require_between("a column mean", mean, 0, max_mean);

  std::int64_t lower_width =
      require_between("the number of columns", std::ssize(parameters.column_means), 1, kMaxWidth);
  create_observed_layer(parameters);  // validates the groups
  for (std::size_t l = 0; l < depth; ++l) {
    const std::vector<std::uint32_t>& unit_ids = parameters.unit_ids[l];
    const std::int64_t width =
        require_between(concat("hidden[", l, "]"), std::ssize(unit_ids), 1, kMaxWidth);
    require(std::set(unit_ids.begin(), unit_ids.end()).size() == unit_ids.size(), "hidden layer ",
            l + 1, " has two units with one id");
    validate_layer(parameters.generative[l], concat("generative layer ", l), width, lower_width);
    validate_layer(parameters.recognition[l], concat("recognition layer ", l), lower_width, width);
    lower_width = width;
  }
  validate_layer(parameters.generative[depth], concat("generative layer ", depth), 0, lower_width);
}

void validate_provenance(const Provenance& provenance, int column_count) {
  validate_column_names(provenance.columns, column_count);
  io::encode_strings({provenance.estimator, provenance.select}, "the provenance");
  require(provenance.rows >= 0, "the number of training rows is ", provenance.rows);
  require(provenance.validation_rows >= 0, "the number of validation rows is ",
          provenance.validation_rows);
  const auto is_positive = [](int width) { return width > 0; };
  require(std::ranges::all_of(provenance.initial_hidden, is_positive),
          "a starting width is below 1");
  for (const Progress& record : provenance.history) {
    require(std::ranges::all_of(record.hidden, is_positive), "the history at step ", record.step,
            " has a width below 1");
    require(record.hidden.size() <= kMaxDepth, "the history at step ", record.step,
            " has more than ", kMaxDepth, " layers");
  }
}

void validate_column_names(const std::vector<std::string>& names, int column_count) {
  require_parameter(names.empty() || std::ssize(names) == column_count, "columns", "columns has ",
                    names.size(), " names, but the data has ", column_count, " columns");
  std::set<std::string_view> unique_names;
  for (const std::string& name : names)
    require(unique_names.insert(name).second, "two columns are named '", name, "'");
  io::encode_strings(names, "columns");  // fails before training, not when the model is saved
}

}  // namespace fabia::belief
