// The names of enumerated options, as users pass them and files store them.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/validation.hpp"
#include "fabia/options.hpp"

namespace fabia::belief {

/// Returns the enumerator whose value is the index of `name` in `names`.
template <class Enum, class Names>
Enum parse_option(std::string_view parameter, const Names& names, std::string_view name) {
  const auto match = std::ranges::find(names, name);
  require_parameter(match != names.end(), parameter, parameter, " must be '", join(names, "' or '"),
                    "', not '", name, "'");
  return static_cast<Enum>(match - names.begin());
}

std::string_view get_name(Estimator estimator);
std::string_view get_name(Selection selection);

}  // namespace fabia::belief
