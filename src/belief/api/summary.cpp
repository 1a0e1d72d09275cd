// The text of `Model::summary`.
#include <algorithm>
#include <iomanip>

#include "belief/likelihood/registry.hpp"
#include "core/validation.hpp"
#include "fabia/model.hpp"

namespace fabia {
namespace {

std::string format_widths(const std::vector<int>& widths) {
  return widths.empty() ? "none" : join(widths, "-");
}

std::string format_line(std::string_view label, const std::string& value) {
  return concat("\n  ", std::left, std::setw(16), label, value);
}

std::string format_nats(double value) {
  return concat(std::fixed, std::setprecision(2), value, " nats a row");
}

/// Returns the 1-based layers whose width equals its upper limit.
std::vector<std::size_t> find_capped_layers(const std::vector<int>& widths,
                                            const Provenance& provenance) {
  std::vector<std::size_t> layers;
  for (std::size_t l = 0; l < std::min(widths.size(), provenance.initial_hidden.size()); ++l) {
    if (provenance.capped && widths[l] == provenance.initial_hidden[l]) layers.push_back(l + 1);
  }
  return layers;
}

}  // namespace

std::string Model::summary() const {
  const Provenance& run = provenance();
  const belief::LikelihoodTraits& traits = belief::get_traits(parameters().likelihood);
  std::size_t parameter_count = 0;
  for (const Layer& layer : parameters().generative)
    parameter_count += layer.weights.values.size() + layer.bias.size();
  std::string units = format_widths(hidden());
  const bool is_selected = !run.select.empty() && run.select != "none";
  if (is_selected)
    units += concat(", chosen from ", format_widths(run.initial_hidden), " by ", run.select);
  if (hidden().empty()) units += ": the columns are modelled as independent";

  std::string text = concat("Sigmoid belief network over ", columns(), " ", traits.column_noun,
                            columns() == 1 ? "" : "s");
  if (const std::size_t group_count = parameters().groups.size()) {
    text +=
        concat(", with ", group_count, group_count == 1 ? " group" : " groups", " of categories");
  }
  text += format_line("hidden units", units);
  if (const auto layers = find_capped_layers(hidden(), run); is_selected && !layers.empty()) {
    text += format_line("ceiling",
                        concat("reached in layer ", join(layers, " and "), "; try a wider start"));
  }
  text += format_line("parameters", concat(parameter_count, " generative"));
  if (run.history.empty()) return text;
  const Progress& last = run.history.back();
  text += format_line("training",
                      concat(last.step, " steps of ", run.estimator, " on ", run.rows, " rows"));
  text += format_line("training bound", format_nats(last.bound));
  text += format_line("gFIC", format_nats(last.gfic));
  if (!last.validation) return text;
  const bool holds_out_tokens = traits.row_format == belief::RowFormat::kTokens;
  return text + format_line("validation",
                            concat(format_nats(*last.validation),
                                   holds_out_tokens ? " on a fifth of the tokens of " : " on ",
                                   run.validation_rows, " rows"));
}

}  // namespace fabia
