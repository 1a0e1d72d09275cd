// A belief network as named tensors. docs/model-file.md describes the format.
#pragma once

#include "fabia/model.hpp"
#include "io/safetensors.hpp"

namespace fabia::belief {

/// `model` must outlive `file`, which refers to its weights.
void write_model(io::Writer& file, const Model& model);
Model read_model(io::Reader& file);

}  // namespace fabia::belief
