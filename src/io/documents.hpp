// Documents as lines of `id:count`, in the formats of LDA-C and of svmlight.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace fabia::io {

/// An LDA-C line starts with its number of pairs, and counts ids from 0. An svmlight line starts
/// with a label, which is skipped, and counts ids from 1.
enum class SparseTextFormat { kLdaC, kSvmlight };

/// Compressed sparse rows, with zero-based columns, in SciPy's three-array layout.
struct Documents {
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::int64_t columns = 0;
};

/// Without `column_count`, it is inferred from the highest id. Errors start with the line number.
Documents parse_documents(std::string_view text, SparseTextFormat format,
                          std::optional<std::int64_t> column_count = {});

}  // namespace fabia::io
