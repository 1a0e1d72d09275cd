#include "belief/api/serialization.hpp"

#include <algorithm>
#include <cmath>

#include "belief/likelihood/registry.hpp"
#include "core/validation.hpp"

namespace fabia {
namespace {

constexpr std::string_view kModelKind = "belief_network";

void write_layer(io::Writer& file, const std::string& name, const Layer& layer) {
  file.add_tensor_view(name + ".weights", layer.weights.values,
                       {layer.weights.rows, layer.weights.columns});
  file.add_tensor(name + ".bias", layer.bias);
}

Layer read_layer(io::Reader& file, const std::string& name) {
  Layer layer;
  const io::Shape& shape = file.get_shape(name + ".weights", 2);
  layer.weights.rows = shape[0];
  layer.weights.columns = shape[1];
  layer.weights.values = file.read_tensor<float>(name + ".weights", 2);
  layer.bias = file.read_tensor<float>(name + ".bias");
  return layer;
}

void write_history(io::Writer& file, const std::vector<Progress>& history) {
  std::size_t depth = 0;
  for (const Progress& record : history) depth = std::max(depth, record.hidden.size());
  std::vector<std::int64_t> steps;
  std::vector<double> bounds, gfics, validations;
  std::vector<int> widths;
  for (const Progress& record : history) {
    steps.push_back(record.step);
    bounds.push_back(record.bound);
    gfics.push_back(record.gfic);
    validations.push_back(record.validation.value_or(NAN));
    widths.insert(widths.end(), record.hidden.begin(), record.hidden.end());
    widths.resize(steps.size() * depth);
  }
  file.add_tensor("history.step", steps);
  file.add_tensor("history.bound", bounds);
  file.add_tensor("history.gfic", gfics);
  file.add_tensor("history.validation", validations);
  file.add_tensor("history.hidden", widths, {std::ssize(steps), static_cast<std::int64_t>(depth)});
}

std::vector<Progress> read_history(io::Reader& file) {
  const auto steps = file.read_tensor<std::int64_t>("history.step");
  const auto bounds = file.read_tensor<double>("history.bound");
  const auto gfics = file.read_tensor<double>("history.gfic");
  const auto validations = file.version() < 2 ? std::vector<double>(steps.size(), NAN)
                                              : file.read_tensor<double>("history.validation");
  const auto widths = file.read_tensor<int>("history.hidden", 2);
  const io::Shape& shape = file.get_shape("history.hidden", 2);
  require(bounds.size() == steps.size() && gfics.size() == steps.size() &&
              validations.size() == steps.size() && shape[0] == std::ssize(steps),
          "the parts of the history differ in length");
  std::vector<Progress> history;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::vector<int> hidden(widths.begin() + i * shape[1], widths.begin() + (i + 1) * shape[1]);
    std::erase(hidden, 0);
    history.push_back({steps[i], bounds[i], gfics[i], std::move(hidden)});
    if (!std::isnan(validations[i])) history.back().validation = validations[i];
  }
  return history;
}

void write_provenance(io::Writer& file, const Provenance& provenance) {
  file.add_metadata("columns", io::encode_strings(provenance.columns, "columns"));
  file.add_metadata("estimator", provenance.estimator);
  file.add_metadata("select", provenance.select);
  file.add_tensor("training.rows", std::vector{provenance.rows}, {});
  file.add_tensor("training.hidden", provenance.initial_hidden);
  file.add_tensor("training.capped", std::vector<int>{provenance.capped}, {});
  file.add_tensor("training.validation_rows", std::vector{provenance.validation_rows}, {});
  file.add_tensor("notes",
                  std::vector<std::uint8_t>(provenance.notes.begin(), provenance.notes.end()));
  write_history(file, provenance.history);
}

Provenance read_provenance(io::Reader& file) {
  Provenance provenance{.columns = io::decode_strings(file.get_metadata("columns"), "columns"),
                        .rows = file.read_tensor<std::int64_t>("training.rows", 0)[0],
                        .estimator = file.get_metadata("estimator"),
                        .select = file.get_metadata("select"),
                        .initial_hidden = file.read_tensor<int>("training.hidden"),
                        .history = read_history(file)};
  if (file.version() < 2) {
    if (provenance.select == "gfic") provenance.select = "shrinkage";  // format 1 had no search
    return provenance;
  }
  provenance.capped = file.read_tensor<int>("training.capped", 0)[0] != 0;
  provenance.validation_rows = file.read_tensor<std::int64_t>("training.validation_rows", 0)[0];
  if (file.version() < 3) return provenance;
  const auto notes = file.read_tensor<std::uint8_t>("notes");
  provenance.notes.assign(notes.begin(), notes.end());
  return provenance;
}

void write_groups(io::Writer& file, const std::vector<Group>& groups) {
  std::vector<int> values;
  for (const auto [first, count] : groups) values.insert(values.end(), {first, count});
  file.add_tensor("groups", values, {std::ssize(groups), 2});
}

std::vector<Group> read_groups(io::Reader& file) {
  if (file.version() < 3) return {};
  require(file.get_shape("groups", 2)[1] == 2, "a group is not two numbers");
  const auto values = file.read_tensor<int>("groups", 2);
  std::vector<Group> groups;
  for (std::size_t i = 0; i < values.size(); i += 2) groups.push_back({values[i], values[i + 1]});
  return groups;
}

Parameters read_parameters(io::Reader& file) {
  Parameters parameters;
  parameters.likelihood = likelihood_named(file.get_metadata("likelihood"));
  parameters.column_means = file.read_tensor<float>("column_means");
  parameters.groups = read_groups(file);
  parameters.generative.push_back(read_layer(file, "generative.0"));
  for (int l = 0; file.has_tensor(concat("unit_ids.", l)) ||
                  file.has_tensor(concat("generative.", l + 1, ".bias"));
       ++l) {
    parameters.unit_ids.push_back(file.read_tensor<std::uint32_t>(concat("unit_ids.", l)));
    parameters.recognition.push_back(read_layer(file, concat("recognition.", l)));
    parameters.generative.push_back(read_layer(file, concat("generative.", l + 1)));
  }
  return parameters;
}

}  // namespace

void belief::write_model(io::Writer& file, const Model& model) {
  const auto& [generative, recognition, unit_ids, column_means, likelihood, groups] =
      model.parameters();
  file.add_metadata("kind", std::string(kModelKind));
  file.add_metadata("likelihood", std::string(get_traits(likelihood).name));
  file.add_tensor("column_means", column_means);
  write_groups(file, groups);
  for (std::size_t l = 0; l < generative.size(); ++l)
    write_layer(file, concat("generative.", l), generative[l]);
  for (std::size_t l = 0; l < recognition.size(); ++l) {
    write_layer(file, concat("recognition.", l), recognition[l]);
    file.add_tensor(concat("unit_ids.", l), unit_ids[l]);
  }
  write_provenance(file, model.provenance());
}

Model belief::read_model(io::Reader& file) {
  const std::string& kind = file.get_metadata("kind");
  require(kind == kModelKind, "it holds a ", kind,
          ", which needs PairModel::load or a newer release");
  const std::string& likelihood = file.get_metadata("likelihood");
  require(is_likelihood_name(likelihood), "it holds a ", likelihood, " ", kind,
          ", which needs a newer release");
  return Model(read_parameters(file), read_provenance(file));
}

void Model::save(const std::filesystem::path& path) const {
  io::Writer file;
  belief::write_model(file, *this);
  file.write(path);
}

Model Model::load(const std::filesystem::path& path) { return io::load(path, belief::read_model); }

}  // namespace fabia
