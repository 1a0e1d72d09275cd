#include "fabia/errors.hpp"

#include <utility>

namespace fabia {
namespace {

/// Replaces `{parameter}` with `parameter='value'`, and any other `{name}` with `name`.
std::string format_message(const std::string& reason, const std::string& parameter,
                           std::string suggestion, const std::string& value) {
  if (suggestion.empty()) return reason;
  const std::string field = '{' + parameter + '}';
  if (const std::size_t index = suggestion.find(field); index != field.npos && !value.empty()) {
    suggestion.replace(index, field.size(), parameter + "='" + value + "'");
  }
  std::erase_if(suggestion, [](char character) { return character == '{' || character == '}'; });
  return reason + ": " + suggestion;
}

}  // namespace

InvalidArgument::InvalidArgument(std::string reason, std::string parameter, std::string suggestion,
                                 std::string value)
    : Error(format_message(reason, parameter, suggestion, value)),
      reason(std::move(reason)),
      parameter(std::move(parameter)),
      suggestion(std::move(suggestion)),
      value(std::move(value)) {}

}  // namespace fabia
