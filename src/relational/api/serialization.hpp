// Relational models as named tensors. The format is described in the manual.
#pragma once

#include "fabia/relational.hpp"
#include "io/safetensors.hpp"

namespace fabia::relational {

bool contains_pair_model(const io::Reader& reader);
/// Throws InvalidArgument if the tensors do not form a valid model.
PairModel read_pair_model(io::Reader& reader);

}  // namespace fabia::relational
