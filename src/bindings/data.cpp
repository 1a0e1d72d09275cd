#include "bindings/bindings.hpp"
#include "core/resource_limits.hpp"

namespace fabia::bindings {
namespace {

template <class Cell>
void set_rows(BitTable& table, std::int64_t first_row,
              const py::array_t<Cell, py::array::c_style>& cells) {
  const std::span<const Cell> span(cells.data(), cells.size());
  const ReleasedGil release;
  table.set_rows(first_row, span);
}

/// Views `array` as the first alternative of `Numbers`, from `kIndex` on, that matches its dtype.
template <std::size_t kIndex = 0>
Numbers view_numbers(const py::array& array) {
  if constexpr (kIndex == std::variant_size_v<Numbers>) {
    throw py::type_error(
        "array must be C-contiguous, with a native integer, float32 or float64 dtype");
  } else {
    using T = typename std::variant_alternative_t<kIndex, Numbers>::value_type;
    if (!py::isinstance<py::array_t<T, py::array::c_style>>(array))
      return view_numbers<kIndex + 1>(array);
    return std::span(static_cast<const T*>(array.data()), array.size());
  }
}

DataOptions make_owning_options(py::object arrays, std::string name, Labels labels) {
  const auto release = [](py::object* owner) {
    const HeldGil gil;
    delete owner;
  };
  return {std::move(name), std::move(labels),
          std::shared_ptr<py::object>(new py::object(std::move(arrays)), release)};
}

Array gather_rows(const Data& data, const std::vector<std::int64_t>& rows) {
  Array cells(std::ssize(rows), data.columns());
  std::vector<Entry> entries;
  for (std::int64_t index = 0; index < cells.rows; ++index) {
    data.read(rows[index], entries);
    for (const auto [column, value] : entries) cells(index, column) = static_cast<float>(value);
  }
  return cells;
}

}  // namespace

py::array_t<std::uint8_t> to_numpy(const BitTable& table) {
  const py::array_t<std::uint8_t> packed({table.rows(), std::int64_t{2} * table.words_per_row()},
                                         reinterpret_cast<const std::uint8_t*>(table.words(0)));
  return py::module_::import("numpy").attr("unpackbits")(packed, 1, table.columns(), "little");
}

void bind_data(py::module_& module) {
  py::class_<Labels>(module, "Labels").def(py::init<std::vector<std::string>>(), "labels"_a);
  py::class_<BitTable, std::shared_ptr<BitTable>>(module, "BitTable")
      .def(py::init<std::int64_t, std::int64_t, std::string, Labels>(), "row_count"_a,
           "column_count"_a, "name"_a, "labels"_a)
      .def("set_rows", set_rows<std::uint8_t>, "first_row"_a, "cells"_a.noconvert())
      .def("set_rows", set_rows<float>, "first_row"_a, "cells"_a.noconvert())
      .def("set_rows", set_rows<double>, "first_row"_a, "cells"_a.noconvert());

  py::class_<Data>(module, "Data")
      .def(py::init<std::shared_ptr<BitTable>>(), "table"_a)
      .def(
          "cells",
          [](const Data& data, const std::vector<std::int64_t>& rows) {
            return to_numpy(gather_rows(data, rows));
          },
          "row_indices"_a)
      .def_static(
          "sparse",
          [](const py::array& offsets, const py::array& indices, const py::array& values,
             std::int64_t column_count, std::string name, Labels labels) {
            return Data::sparse(
                view_numbers(offsets), view_numbers(indices), view_numbers(values), column_count,
                make_owning_options(py::make_tuple(offsets, indices, values), name, labels));
          },
          "offsets"_a, "indices"_a, "values"_a, "column_count"_a, "name"_a, "labels"_a)
      .def_static(
          "dense",
          [](const py::array& cells, std::int64_t column_count, std::string name, Labels labels) {
            return Data::dense(view_numbers(cells), column_count,
                               make_owning_options(cells, name, labels));
          },
          "cells"_a, "column_count"_a, "name"_a, "labels"_a);
  module.def(
      "split_tokens",
      [](const Data& counts, double share, std::int64_t seed) {
        auto [observed, held_out] = without_gil([&] { return split_tokens(counts, share, seed); });
        return std::pair(to_numpy(std::move(observed)), to_numpy(std::move(held_out)));
      },
      "counts"_a, "share"_a, "seed"_a);

  py::class_<Device>(module, "Device")
      .def_static("cpu", &Device::cpu, "threads"_a, "instruction_set"_a)
      .def_static("named", &Device::named, "name"_a, "threads"_a, WithoutGil())
      .def("description", &Device::description);
  module.def("require_memory", require_memory, "byte_count"_a, "description"_a);
  module.def("instruction_sets", instruction_sets);
}

}  // namespace fabia::bindings
