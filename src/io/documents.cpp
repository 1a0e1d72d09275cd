#include "io/documents.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/resource_limits.hpp"
#include "core/validation.hpp"
#include "fabia/bit_table.hpp"

namespace fabia::io {
namespace {

/// Removes and returns the next whitespace-delimited field. Empty at the end of the line.
std::string_view consume_field(std::string_view& line) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  const auto first = std::ranges::find_if_not(line, is_blank);
  const auto last = std::find_if(first, line.end(), is_blank);
  line = {last, line.end()};
  return {first, last};
}

/// Returns false unless all of `text` is consumed.
template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

bool parse_value(std::string_view text, double& value) {
  if (unsigned integer; parse_number(text, integer)) {  // fast path: most values are integers
    value = integer;
    return true;
  }
  return parse_number(text, value) && std::isfinite(value);
}

std::string_view truncate_field(std::string_view field) { return field.substr(0, 40); }

void add_pair(Documents& documents, std::string_view field, int first_id,
              std::int64_t column_count) {
  const std::size_t colon = std::min(field.find(':'), field.size());
  std::int64_t id;
  double value;
  require(colon < field.size() && parse_number(field.substr(0, colon), id) &&
              parse_value(field.substr(colon + 1), value),
          "'", truncate_field(field), "' is not a pair id:count");
  require(id >= first_id && id - first_id < column_count, "the id ", id,
          " is outside the range from ", first_id, " to ", column_count - 1 + first_id);
  documents.indices.push_back(static_cast<std::int32_t>(id - first_id));
  documents.values.push_back(value);
  documents.columns = std::max(documents.columns, id - first_id + 1);
}

void add_line(Documents& documents, std::string_view line, SparseTextFormat format,
              std::int64_t column_count) {
  line = line.substr(0, line.find('#'));
  const std::string_view head = consume_field(line);
  if (head.empty()) return;
  const bool is_lda_c = format == SparseTextFormat::kLdaC;
  std::int64_t declared_count = 0;
  require(is_lda_c ? parse_number(head, declared_count) : head.find(':') == head.npos,
          "it starts with '", truncate_field(head), "', not with ",
          is_lda_c ? "its number of pairs" : "a label");
  for (std::string_view field; !(field = consume_field(line)).empty();) {
    if (is_lda_c || !field.starts_with("qid:"))
      add_pair(documents, field, is_lda_c ? 0 : 1, column_count);
  }
  const std::int64_t actual_count = std::ssize(documents.indices) - documents.offsets.back();
  require(!is_lda_c || actual_count == declared_count, "it promises ", declared_count,
          " pairs and has ", actual_count);
  documents.offsets.push_back(std::ssize(documents.indices));
}

}  // namespace

Documents parse_documents(std::string_view text, SparseTextFormat format,
                          std::optional<std::int64_t> column_count) {
  constexpr std::int64_t kMaxColumnCount = BitTable::kMaxColumns;
  if (column_count) require_between("the number of words", *column_count, 1, kMaxColumnCount);
  const std::int64_t pair_count = std::ranges::count(text, ':');
  require_memory(12.0 * pair_count, concat("reading ", pair_count, " counts"));
  Documents documents;
  documents.indices.reserve(pair_count);
  documents.values.reserve(pair_count);
  for (std::int64_t line = 1; !text.empty(); ++line) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    try {
      add_line(documents, text.substr(0, length - (text[length - 1] == '\n')), format,
               column_count.value_or(kMaxColumnCount));
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(concat("line ", line, ": ", error.what()));
    }
    text.remove_prefix(length);
  }
  documents.columns = column_count.value_or(documents.columns);
  return documents;
}

}  // namespace fabia::io
