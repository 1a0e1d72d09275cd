// Conversions between NumPy and C++, shared by the parts of the extension.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <tuple>
#include <utility>
#include <vector>

#include "bindings/gil.hpp"
#include "fabia/fabia.hpp"

namespace fabia::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using NumPy = py::array_t<T, py::array::c_style | py::array::forcecast>;
using WithoutGil = py::call_guard<ReleasedGil>;

/// Transfers ownership of the vector's memory to NumPy.
template <class T>
py::array_t<T> to_numpy(std::vector<T> values, std::vector<py::ssize_t> shape) {
  auto* const owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(std::move(shape), owned->data(), owner);
}

template <class T>
py::array_t<T> to_numpy(std::vector<T> values) {
  const py::ssize_t size = std::ssize(values);
  return to_numpy(std::move(values), {size});
}

inline py::array_t<float> to_numpy(Array array) {
  return to_numpy(std::move(array.values), {array.rows, array.columns});
}

py::array_t<std::uint8_t> to_numpy(const BitTable& table);

/// Returns the offsets, indices, values and column count.
template <class Csr>
auto to_csr_arrays(Csr matrix) {
  return std::tuple(to_numpy(std::move(matrix.offsets)), to_numpy(std::move(matrix.indices)),
                    to_numpy(std::move(matrix.values)), matrix.columns);
}

inline auto to_numpy(SparseTable table) { return to_csr_arrays(std::move(table)); }

template <class Job>
auto without_gil(Job job) {
  const ReleasedGil release;
  return job();
}

template <class Job>
auto run_to_numpy(Job job) {
  return to_numpy(without_gil(job));
}

/// Returns a callback that raises pending Python signals, so that Ctrl-C interrupts C++ code.
std::function<void()> signal_poll();

void bind_errors(py::module_& module);
void bind_data(py::module_& module);
void bind_model(py::module_& module);
void bind_trainer(py::module_& module);
void bind_relational(py::module_& module);
void bind_files(py::module_& module);
void bind_kernels(py::module_& module);

}  // namespace fabia::bindings
