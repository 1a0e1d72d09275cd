#pragma once

#include <string_view>

#include "backend/storage.hpp"
#include "bindings/bindings.hpp"
#include "core/validation.hpp"

namespace fabia::bindings {

using Floats = const NumPy<float>&;
using FloatArray = py::array_t<float>;

/// Runs individual operators on NumPy arrays: validates shapes, uploads inputs and fetches outputs.
class KernelRunner {
 public:
  static constexpr int kAny = -1;

  KernelRunner(const Device& device, std::int64_t repeat_count)
      : backend_(create_backend(device)),
        repeat_count_(require_between("repeat", repeat_count, 1, INT_MAX)) {}

  Backend& backend() { return *backend_; }

  Matrix upload_matrix(std::string_view name, const NumPy<float>& array, int row_count = kAny,
                       int column_count = kAny, float padding = 0) {
    require(array.ndim() == 2, name, " must have 2 dimensions, not ", array.ndim());
    return Matrix(backend(), validate_extent(name, "rows", array.shape(0), row_count),
                  validate_extent(name, "columns", array.shape(1), column_count), array.data(),
                  padding);
  }

  /// Returns a matrix with one row.
  Matrix upload_vector(std::string_view name, const NumPy<float>& array, int size = kAny) {
    return Matrix(backend(), 1, validate_length(name, array, size), array.data());
  }

  template <class T>
  Buffer<T> upload_buffer(std::string_view name, const NumPy<T>& array, int size = kAny) {
    return Buffer(backend(),
                  std::vector(array.data(), array.data() + validate_length(name, array, size)));
  }

  BitMatrix upload_bits(std::string_view name, const BitTable& table, IndexUsage index_usage,
                        int row_count = kAny, int column_count = kAny) {
    row_count = validate_extent(name, "rows", table.rows(), row_count);
    column_count = validate_extent(name, "columns", table.columns(), column_count);
    BitMatrix result(backend(), row_count, column_count, index_usage,
                     prefers_sparse(table.density()));
    result.upload(backend(), table);
    return result;
  }

  Matrix make_zeros(int row_count, int column_count) {
    return Matrix(backend(), row_count, column_count);
  }
  Matrix make_partial_sums(int row_count, int column_count) {
    return make_zeros(ceil_div(column_count, kPanelWidth), row_count);
  }

  Buffer<OptimizerState> make_optimizer_state(std::int64_t step, double rate, int batch_size) {
    OptimizerState optimizer_state;
    optimizer_state.schedule.rate = rate;
    optimizer_state.set_step(require_between("step", step, 0, INT_MAX), batch_size);
    return Buffer(backend(), std::vector{optimizer_state});
  }

  /// Returns the weights with their Adam moments, and a zero bias.
  std::pair<Parameter, Parameter> upload_layer(Floats value, Floats first_moment,
                                               Floats second_moment, int input_count,
                                               int output_count) {
    Parameter bias{make_zeros(1, output_count)};
    bias.allocate_moments(backend());
    return {{upload_matrix("weights", value, input_count, output_count),
             upload_matrix("first", first_moment, input_count, output_count),
             upload_matrix("second", second_moment, input_count, output_count)},
            bias};
  }

  template <class... Operators>
  void run(const Operators&... operators) {
    const ReleasedGil release;
    backend_->run_repeated(repeat_count_, [&] { (backend_->run(operators), ...); });
  }

  FloatArray fetch(const Matrix& matrix) {
    FloatArray result({matrix.row_count, matrix.column_count});
    matrix.download(backend(), matrix.row_count, result.mutable_data());
    return result;
  }
  FloatArray fetch_vector(const Matrix& matrix) { return fetch(matrix).reshape({-1}); }
  auto fetch(const Parameter& parameter) {
    return std::tuple(fetch(parameter.value), fetch(parameter.first_moment),
                      fetch(parameter.second_moment));
  }
  py::array_t<std::uint8_t> fetch(const BitMatrix& bits) {
    BitTable table(bits.row_count, bits.column_count);
    bits.download(backend(), table);
    return to_numpy(table);
  }

 private:
  static int validate_extent(std::string_view name, std::string_view axis, std::int64_t actual,
                             int expected) {
    require(expected == kAny || actual == expected, name, " has ", actual, " ", axis, ", not ",
            expected);
    return require_between(concat("the number of ", axis, " in ", name), actual, 1,
                           BitTable::kMaxColumns);
  }
  static int validate_length(std::string_view name, const py::array& array, int size) {
    require(array.ndim() == 1, name, " must have 1 dimension, not ", array.ndim());
    return validate_extent(name, "values", array.shape(0), size);
  }

  std::unique_ptr<Backend> backend_;
  std::int64_t repeat_count_;
};

void bind_gradients(py::class_<KernelRunner>& runner);
void bind_count_kernels(py::module_& module, py::class_<KernelRunner>& runner);

}  // namespace fabia::bindings
