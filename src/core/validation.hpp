// Argument checks and error message formatting.
#pragma once

#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "fabia/errors.hpp"

namespace fabia {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  for (const auto& item : items) text += concat(text.empty() ? "" : separator, item);
  return text;
}

template <class Exception = InvalidArgument, class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw Exception(concat(message...));
}

/// As `require`, for an error that the caller can fix by changing the option `parameter`.
template <class... Parts>
void require_parameter(bool condition, std::string_view parameter, const Parts&... message) {
  if (!condition) throw InvalidArgument(concat(message...), std::string(parameter));
}

/// Returns `value` if it is in [low, high], which excludes NaN. `name` may end in a subscript.
template <class T>
T require_between(std::string_view name, T value, std::type_identity_t<T> low,
                  std::type_identity_t<T> high) {
  require_parameter(value >= low && value <= high, name.substr(0, name.find('[')), name,
                    " must be between ", low, " and ", high, ", not ", value);
  return value;
}

/// Validates the option `hidden` against a model's limits.
inline std::vector<int> require_hidden_widths(const std::vector<std::int64_t>& hidden,
                                              std::size_t max_layer_count, int max_width) {
  require_parameter(hidden.size() <= max_layer_count, "hidden", "hidden has ", hidden.size(),
                    " layers; the limit is ", max_layer_count);
  std::vector<int> widths;
  for (const std::int64_t width : hidden) {
    widths.push_back(require_between(concat("hidden[", widths.size(), "]"), width, 1, max_width));
  }
  return widths;
}

}  // namespace fabia
