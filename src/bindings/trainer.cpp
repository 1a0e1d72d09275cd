// Bindings of `Trainer`, `Stream` and their options.
#include "bindings/bindings.hpp"

namespace fabia::bindings {
namespace {

TrainOptions make_train_options(
    std::optional<std::vector<std::int64_t>> hidden, const std::string& likelihood,
    const std::string& estimator, const std::string& select, std::optional<std::int64_t> steps,
    std::optional<std::int64_t> batch_size, std::optional<double> learning_rate,
    std::vector<double> prune_threshold, std::optional<double> weight_precision,
    std::vector<std::string> columns, std::int64_t seed, const Device& device,
    std::optional<Data> validation, std::optional<double> validation_share,
    std::optional<std::int64_t> samples, std::vector<Group> groups, const py::bytes& notes) {
  return {std::move(hidden),
          likelihood_named(likelihood),
          estimator_named(estimator),
          selection_named(select),
          steps,
          batch_size,
          learning_rate,
          std::move(prune_threshold),
          weight_precision,
          std::move(columns),
          static_cast<std::uint64_t>(seed),
          device,
          std::move(validation),
          validation_share,
          samples,
          signal_poll(),
          std::move(groups),
          notes};
}

}  // namespace

void bind_trainer(py::module_& module) {
  using Path = const std::filesystem::path&;
  py::class_<TrainOptions>(module, "TrainOptions")
      .def(py::init(&make_train_options), "hidden"_a, "likelihood"_a, "estimator"_a, "select"_a,
           "steps"_a, "batch_size"_a, "learning_rate"_a, "prune_threshold"_a, "weight_precision"_a,
           "columns"_a, "seed"_a, "device"_a, "validation"_a, "validation_share"_a, "samples"_a,
           "groups"_a, "notes"_a);

  py::class_<Trainer>(module, "Trainer")
      .def(py::init<const Data&, const TrainOptions&>(), "data"_a, "options"_a, WithoutGil())
      .def(py::init<const Data&, const TrainOptions&, Path>(), "data"_a, "options"_a,
           "checkpoint"_a, WithoutGil())
      .def_readonly_static("review_steps", &Trainer::kReviewSteps)
      .def("advance", &Trainer::advance, "steps"_a, WithoutGil())
      .def("done", &Trainer::done, WithoutGil())
      .def("total_steps", &Trainer::total_steps, WithoutGil())
      .def("model", &Trainer::model, WithoutGil())
      .def("save", &Trainer::save, "checkpoint"_a, WithoutGil());

  py::class_<Stream>(module, "Stream")
      .def(py::init<const TrainOptions&>(), "options"_a)
      .def(py::init<const TrainOptions&, Path>(), "options"_a, "checkpoint"_a, WithoutGil())
      .def("partial_fit", &Stream::partial_fit, "rows"_a, WithoutGil())
      .def("rows", &Stream::rows)
      .def("model", &Stream::model, WithoutGil())
      .def("save", &Stream::save, "checkpoint"_a, WithoutGil());
}

}  // namespace fabia::bindings
