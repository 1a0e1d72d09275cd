#pragma once

#include <memory>
#include <vector>

#include "belief/likelihood/observed_layer.hpp"

namespace fabia::belief {

/// One encoder for each column block of an observed layer.
struct BlockEncoders {
  BlockEncoders(Backend& backend, ObservedLayer layer, const EncoderConfig& config)
      : observed(std::move(layer)), config(config) {
    for (const ColumnBlock& block : observed.get_blocks())
      encoders.push_back(block.model->create_encoder(backend, config));
  }

  ObservedLayer observed;
  EncoderConfig config;
  std::vector<std::unique_ptr<BlockEncoder>> encoders;
};

}  // namespace fabia::belief
