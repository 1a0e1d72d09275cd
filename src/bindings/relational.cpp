// Bindings for the models of ratings and graphs.
#include <pybind11/functional.h>

#include "bindings/bindings.hpp"
#include "core/validation.hpp"
#include "relational/api/model_kinds.hpp"

namespace fabia::bindings {
namespace {

using OptionalFeatures = std::optional<Data>;

std::vector<Pair> to_pairs(const NumPy<int>& array) {
  require(array.ndim() == 2 && array.shape(1) == 2, "pairs must have two columns");
  std::vector<Pair> pairs;
  const auto ids = array.unchecked<2>();
  for (py::ssize_t i = 0; i < array.shape(0); ++i) pairs.push_back({ids(i, 0), ids(i, 1)});
  return pairs;
}

Ratings create_ratings(int user_count, int item_count, const NumPy<int>& pairs,
                       const NumPy<double>& values, OptionalFeatures user_features,
                       OptionalFeatures item_features) {
  return {.users = user_count,
          .items = item_count,
          .pairs = to_pairs(pairs),
          .values = {values.data(), values.data() + values.size()},
          .user_features = user_features,
          .item_features = item_features};
}

Graph create_graph(int node_count, const NumPy<int>& edges, const NumPy<int>& missing,
                   bool is_directed, OptionalFeatures features) {
  return {node_count, to_pairs(edges), to_pairs(missing), is_directed, features};
}

FitOptions create_fit_options(decltype(FitOptions::hidden) hidden, bool is_variational,
                              std::int64_t seed, const Device& device,
                              std::optional<std::function<void(Progress)>> on_progress) {
  // The fit runs without the GIL, so Python handles Ctrl-C only within this callback.
  const auto report = [on_progress, poll = signal_poll()](const Progress& progress) {
    poll();
    if (!on_progress) return;
    const HeldGil gil;
    (*on_progress)(progress);
  };
  return {hidden, is_variational, static_cast<std::uint64_t>(seed), device, report};
}

py::bytes serialize_pair_model(const PairModel& model, const py::bytes& notes) {
  return without_gil([&, text = std::string(notes)] { return model.to_bytes(text); });
}

py::array_t<double> predict_pairs(const PairModel& model, const NumPy<int>& array,
                                  const ScoreOptions& options) {
  const std::vector<Pair> pairs = to_pairs(array);
  return run_to_numpy([&] { return model.predict(pairs, options); });
}

std::pair<py::array_t<double>, py::array_t<double>> compute_intervals(const PairModel& model,
                                                                      const NumPy<int>& array,
                                                                      double deviations,
                                                                      const ScoreOptions& options) {
  const std::vector<Pair> pairs = to_pairs(array);
  auto [low, high] = without_gil([&] { return model.interval(pairs, deviations, options); });
  return {to_numpy(std::move(low)), to_numpy(std::move(high))};
}

}  // namespace

void bind_relational(py::module_& module) {
  py::class_<Ratings>(module, "Ratings")
      .def(py::init(&create_ratings), "user_count"_a, "item_count"_a, "pairs"_a, "values"_a,
           "user_features"_a, "item_features"_a);
  py::class_<Graph>(module, "Graph")
      .def(py::init(&create_graph), "node_count"_a, "edges"_a, "missing"_a, "directed"_a,
           "features"_a);
  py::class_<FitOptions>(module, "FitOptions")
      .def(py::init(&create_fit_options), "hidden"_a, "variational"_a, "seed"_a, "device"_a,
           "on_progress"_a);

  py::class_<PairModel>(module, "PairModel")
      .def(
          "save",
          [](const PairModel& model, const std::filesystem::path& path, const py::bytes& notes) {
            without_gil([&, text = std::string(notes)] { model.save(path, text); });
          },
          "path"_a, "notes"_a)
      .def("to_bytes", serialize_pair_model, "notes"_a)
      .def("notes", [](const PairModel& model) { return py::bytes(model.notes()); })
      .def("kind_name",
           [](const PairModel& model) { return relational::get_kind_traits(model.kind()).name; })
      .def(
          "shape",
          [](const PairModel& model) { return std::pair(model.shape().left, model.shape().right); })
      .def("size", &PairModel::size)
      .def("summary", &PairModel::summary)
      .def("responsibilities",
           [](const PairModel& model) { return to_numpy(model.responsibilities()); })
      .def("recommend", &PairModel::recommend, "user"_a, "count"_a, "options"_a, WithoutGil())
      .def("predict", predict_pairs, "pairs"_a, "options"_a)
      .def("interval", compute_intervals, "pairs"_a, "deviations"_a, "options"_a);

  module.def("factorize", factorize, "ratings"_a, "options"_a, WithoutGil())
      .def("link_model", link_model, "graph"_a, "options"_a, WithoutGil())
      .def("blockmodel", blockmodel, "graph"_a, "options"_a, WithoutGil())
      .def("cluster_users", cluster_users, "ratings"_a, "options"_a, WithoutGil());
}

}  // namespace fabia::bindings
