// The invariants of a model, whatever its source. All functions throw InvalidArgument.
#pragma once

#include <string>
#include <vector>

#include "fabia/parameters.hpp"

namespace fabia::belief {

void validate_layer(const Layer& layer, const std::string& name, std::int64_t input_count,
                    std::int64_t output_count);
void validate_parameters(const Parameters& parameters);
void validate_provenance(const Provenance& provenance, int column_count);
void validate_column_names(const std::vector<std::string>& names, int column_count);

}  // namespace fabia::belief
