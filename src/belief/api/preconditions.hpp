// Argument checks that several methods of `Model` share. They throw InvalidArgument.
#pragma once

#include <string_view>

#include "belief/likelihood/registry.hpp"
#include "core/validation.hpp"
#include "fabia/model.hpp"

namespace fabia::belief {

inline void require_column_count(const Data& data, const Model& model) {
  require(data.columns() == model.columns(), data.options().name, " has ", data.columns(),
          " columns, but the model has ", model.columns());
}

inline bool has_row_format(const Model& model, RowFormat row_format) {
  return get_traits(model.parameters().likelihood).row_format == row_format;
}

inline void require_row_format(std::string_view operation, const Model& model,
                               RowFormat row_format) {
  if (has_row_format(model, row_format)) return;
  const LikelihoodTraits& traits = get_default_traits(row_format);
  throw InvalidArgument(concat(operation, " is for a model of ", traits.data_description),
                        "likelihood", "train one with {likelihood}", std::string(traits.name));
}

}  // namespace fabia::belief
