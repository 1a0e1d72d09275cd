// Fuzzes the parser of LDA-C and svmlight.
#include "io/documents.hpp"

#include <algorithm>
#include <cstdlib>

#include "fabia/errors.hpp"

using namespace fabia;

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  for (const io::SparseTextFormat format :
       {io::SparseTextFormat::kLdaC, io::SparseTextFormat::kSvmlight}) {
    for (const std::optional<std::int64_t> column_count : {std::optional<std::int64_t>(), {7}}) {
      try {
        const io::Documents documents = io::parse_documents({bytes, size}, format, column_count);
        const auto is_column = [&](int index) { return index >= 0 && index < documents.columns; };
        if (!std::ranges::all_of(documents.indices, is_column) ||
            !std::ranges::is_sorted(documents.offsets) ||
            documents.offsets.back() != std::ssize(documents.values)) {
          std::abort();
        }
      } catch (const InvalidArgument& error) {
        if (!std::string_view(error.what()).starts_with("line ")) std::abort();
      }
    }
  }
  return 0;
}
