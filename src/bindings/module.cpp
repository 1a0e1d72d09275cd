#include <chrono>

#include "bindings/bindings.hpp"

namespace fabia::bindings {
namespace {

/// Messages quote paths and fragments of corrupt files, which need not be UTF-8.
py::str decode_message(const std::string& message) {
  return py::bytes(message).attr("decode")("utf-8", "backslashreplace");
}

void set_value_error(const InvalidArgument& error) {
  if (error.parameter.empty()) return py::set_error(PyExc_ValueError, decode_message(error.what()));
  const py::object type = py::module_::import("fabia._common.errors").attr("ParameterError");
  const auto value = error.value.empty() ? std::nullopt : std::optional(error.value);
  py::set_error(type, type(decode_message(error.reason), error.parameter, error.suggestion, value));
}

}  // namespace

std::function<void()> signal_poll() {
  using std::chrono::steady_clock;
  // Rate-limited: acquiring a contended GIL takes milliseconds.
  return [last_check = steady_clock::now()]() mutable {
    if (steady_clock::now() - last_check < std::chrono::milliseconds(100)) return;
    const HeldGil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    last_check = steady_clock::now();
  };
}

void bind_errors(py::module_& module) {
  static const py::handle bad_model_file =
      py::exception<BadModelFile>(module, "BadModelFile", PyExc_ValueError).release();
  bad_model_file.attr("__module__") = "fabia";
  bad_model_file.doc() = "A file is not a fabia model, is corrupt, or has a newer format version.";
  const py::handle device_error =
      py::register_local_exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  device_error.attr("__module__") = "fabia";
  device_error.doc() = "A device is unavailable or has failed. The message names the cause.";
  py::register_local_exception_translator([](std::exception_ptr exception) {
    try {
      std::rethrow_exception(exception);
    } catch (const InvalidArgument& error) {
      set_value_error(error);
    } catch (const BadModelFile& error) {
      py::set_error(bad_model_file, decode_message(error.what()));
    } catch (const OutOfMemory& error) {
      py::set_error(PyExc_MemoryError, decode_message(error.what()));
    } catch (const Diverged& error) {
      py::set_error(PyExc_FloatingPointError, decode_message(error.what()));
    } catch (const FileError& error) {
      py::set_error(PyExc_OSError, py::make_tuple(error.code.value(), error.code.message(),
                                                  py::str(py::cast(error.path))));
    }
  });
}

}  // namespace fabia::bindings

// Models and data are immutable. Methods that mutate an object release the GIL in any case, so no
// binding relies on it for mutual exclusion.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace fabia::bindings;
  module.attr("__version__") = FABIA_VERSION;
  bind_errors(module);
  bind_data(module);
  bind_model(module);
  bind_trainer(module);
  bind_relational(module);
  bind_files(module);
  bind_kernels(module);
}
