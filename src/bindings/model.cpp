// Bindings of `Model` and of the plain structs that it consists of.
#include <algorithm>

#include "belief/api/serialization.hpp"
#include "belief/likelihood/registry.hpp"
#include "bindings/bindings.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::bindings {
namespace {

using LayerArrays = std::pair<py::array_t<float>, py::array_t<float>>;

ScoreOptions make_score_options(std::int64_t seed, const Device& device, bool refine) {
  return {static_cast<std::uint64_t>(seed), device, signal_poll(), refine};
}

/// Calls a method that takes data, a sample count and options, without the GIL.
template <auto kMethod>
auto call_scoring_method(const Model& model, const Data& data, std::int64_t samples,
                         const ScoreOptions& options) {
  return run_to_numpy([&] { return (model.*kMethod)(data, samples, options); });
}

/// The view keeps `owner` alive.
py::array_t<float> make_read_only_view(const std::vector<float>& values,
                                       std::vector<py::ssize_t> shape, py::handle owner) {
  py::array_t<float> view(std::move(shape), values.data(), owner);
  view.attr("setflags")("write"_a = false);
  return view;
}

template <auto kLayers>
std::vector<LayerArrays> get_layer_views(const Model& model) {
  const py::object owner = py::cast(model, py::return_value_policy::reference);
  std::vector<LayerArrays> views;
  for (const auto& [weights, bias] : model.parameters().*kLayers) {
    views.emplace_back(make_read_only_view(weights.values, {weights.rows, weights.columns}, owner),
                       make_read_only_view(bias, {std::ssize(bias)}, owner));
  }
  return views;
}

Layer make_layer(const NumPy<float>& weights, const NumPy<float>& bias) {
  require(weights.ndim() == 2 && bias.ndim() == 1, "weights must be matrices and biases vectors");
  Layer layer{Array(weights.shape(0), weights.shape(1)), {bias.data(), bias.data() + bias.size()}};
  std::copy_n(weights.data(), weights.size(), layer.weights.values.begin());
  return layer;
}

py::bytes serialize_model(const Model& model) {
  return without_gil([&] {
    io::Writer writer;
    belief::write_model(writer, model);
    return writer.to_bytes();
  });
}

void bind_model_structs(py::module_& module) {
  py::class_<Likelihood>(module, "Likelihood")
      .def(py::init([](const std::string& name) { return likelihood_named(name); }), "name"_a);
  py::class_<Group>(module, "Group")
      .def(py::init<int, int>(), "first"_a, "count"_a)
      .def_readonly("first", &Group::first)
      .def_readonly("count", &Group::count);
  py::class_<Layer>(module, "Layer").def(py::init(&make_layer), "weights"_a, "bias"_a);
  py::class_<Parameters>(module, "Parameters")
      .def(py::init<std::vector<Layer>, std::vector<Layer>, std::vector<std::vector<std::uint32_t>>,
                    std::vector<float>, Likelihood, std::vector<Group>>(),
           "generative"_a, "recognition"_a, "unit_ids"_a, "column_means"_a, "likelihood"_a,
           "groups"_a);
  py::class_<Progress>(module, "Progress")
      .def_readonly("step", &Progress::step)
      .def_readonly("bound", &Progress::bound)
      .def_readonly("gfic", &Progress::gfic)
      .def_readonly("hidden", &Progress::hidden)
      .def_readonly("validation", &Progress::validation);
  py::class_<Topic::Word>(module, "Word")
      .def_readonly("column", &Topic::Word::column)
      .def_readonly("score", &Topic::Word::score);
  py::class_<Topic>(module, "Topic")
      .def_readonly("words", &Topic::words)
      .def_readonly("usage", &Topic::usage)
      .def_readonly("coherence", &Topic::coherence);
  py::class_<ScoreOptions>(module, "ScoreOptions")
      .def(py::init(&make_score_options), "seed"_a, "device"_a, "refine"_a);
}

}  // namespace

void bind_model(py::module_& module) {
  bind_model_structs(module);
  py::class_<Model> model_class(module, "Model");
  const auto bind_scoring_method = [&](const char* name, auto method) {
    model_class.def(name, method, "data"_a, "samples"_a, "options"_a);
  };
  bind_scoring_method("elbo", call_scoring_method<&Model::elbo>);
  bind_scoring_method("log_likelihood", call_scoring_method<&Model::log_likelihood>);
  bind_scoring_method("predict", call_scoring_method<&Model::predict>);
  bind_scoring_method("impute", call_scoring_method<&Model::impute>);
  bind_scoring_method("surprise", call_scoring_method<&Model::surprise>);

  model_class.def("save", &Model::save, "path"_a, WithoutGil())
      .def("to_bytes", serialize_model)
      .def("summary", &Model::summary)
      .def("hidden", &Model::hidden)
      .def("independent", &Model::independent)
      .def("groups", [](const Model& model) { return model.parameters().groups; })
      .def("notes", [](const Model& model) { return py::bytes(model.provenance().notes); })
      .def("column_means",
           [](const Model& model) { return to_numpy(model.parameters().column_means); })
      .def("generative", get_layer_views<&Parameters::generative>)
      .def("recognition", get_layer_views<&Parameters::recognition>)
      .def("columns", [](const Model& model) { return model.provenance().columns; })
      .def("history", [](const Model& model) { return model.provenance().history; })
      .def(
          "likelihood",
          [](const Model& model) { return belief::get_traits(model.parameters().likelihood).name; })
      .def("perplexity", &Model::perplexity, "observed"_a, "held_out"_a, "options"_a, WithoutGil())
      .def("topics", &Model::topics, "top"_a, "data"_a, "options"_a, WithoutGil())
      .def(
          "topic_means",
          [](const Model& model, const Data& data, const ScoreOptions& options) {
            return run_to_numpy([&] { return model.topic_means(data, options); });
          },
          "data"_a, "options"_a)
      .def(
          "sample_documents",
          [](const Model& model, std::int64_t rows, std::optional<std::int64_t> length,
             const ScoreOptions& options) {
            return run_to_numpy([&] { return model.sample_documents(rows, length, options); });
          },
          "rows"_a, "length"_a, "options"_a)
      .def(
          "transform",
          [](const Model& model, const Data& data, std::int64_t layer, std::int64_t samples,
             const ScoreOptions& options) {
            return run_to_numpy([&] { return model.transform(data, layer, samples, options); });
          },
          "data"_a, "layer"_a, "samples"_a, "options"_a)
      .def(
          "sample",
          [](const Model& model, std::int64_t rows, const ScoreOptions& options) {
            require_memory(1.25 * rows * model.columns(), concat("a sample of ", rows, " rows"));
            return run_to_numpy([&] { return model.sample(rows, options); });
          },
          "rows"_a, "options"_a);
}

}  // namespace fabia::bindings
