#include "io/files.hpp"
#include "belief/api/serialization.hpp"
#include "bindings/bindings.hpp"
#include "core/validation.hpp"
#include "io/csv_rows.hpp"
#include "io/documents.hpp"
#include "relational/api/serialization.hpp"

namespace fabia::bindings {
namespace {

std::variant<Model, PairModel> read_any_model(io::Reader& file) {
  if (relational::contains_pair_model(file)) return relational::read_pair_model(file);
  return belief::read_model(file);
}

auto parse_documents(const py::bytes& text, bool is_lda_c,
                     std::optional<std::int64_t> column_count) {
  const auto format = is_lda_c ? io::SparseTextFormat::kLdaC : io::SparseTextFormat::kSvmlight;
  return to_csr_arrays(without_gil([&, view = std::string_view(text)] {
    return io::parse_documents(view, format, column_count);
  }));
}

template <class Number>
std::vector<std::string> format_rows(const py::array_t<Number, py::array::c_style>& table) {
  require(table.ndim() == 2, "table must have 2 dimensions, not ", table.ndim());
  return io::format_csv_rows(table.data(), table.shape(0), table.shape(1));
}

}  // namespace

void bind_files(py::module_& module) {
  using Path = const std::filesystem::path&;
  module.def("parse_documents", parse_documents, "text"_a, "is_lda_c"_a, "column_count"_a);
  module.def("format_rows", format_rows<std::uint8_t>, "table"_a)
      .def("format_rows", format_rows<float>, "table"_a);
  module.def(
      "load", [](Path path) { return io::load(path, read_any_model); }, "path"_a, WithoutGil());
  module.def(
      "load_bytes",
      [](const py::bytes& contents) {
        return without_gil(
            [bytes = std::string_view(contents)] { return io::load_bytes(bytes, read_any_model); });
      },
      "contents"_a);
  module.def(
      "write_file",
      [](Path path, const py::bytes& contents) {
        const std::string_view view = contents;
        const ReleasedGil release;
        io::write_atomically(path, {&view, 1});
      },
      "path"_a, "contents"_a);
}

}  // namespace fabia::bindings
