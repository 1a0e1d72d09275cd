// The parameters that map the features h of a pair to a pair network's output:
//
//     output = readout . h + hidden_readout . MLP(h)
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

namespace fabia::relational {

/// `T` represents one parameter matrix: its posterior, its training state or a sample of it.
template <class T>
struct PairHead {
  struct Layer {
    T weights;
    T bias;
  };

  int get_depth() const { return static_cast<int>(hidden_layers.size()); }

  /// The order is that of model files, and a parameter's index in it selects its random stream.
  std::vector<const T*> list_parameters() const {
    std::vector<const T*> parameters{&readout};
    for (const Layer& layer : hidden_layers)
      parameters.insert(parameters.end(), {&layer.weights, &layer.bias});
    if (hidden_readout) parameters.push_back(&*hidden_readout);
    return parameters;
  }

  /// Returns a head of the same structure, with `convert(parameter)` for each parameter.
  template <class Convert>
  auto transform(Convert convert) const {
    PairHead<std::invoke_result_t<Convert, const T&>> result{convert(readout)};
    for (const Layer& layer : hidden_layers)
      result.hidden_layers.push_back({convert(layer.weights), convert(layer.bias)});
    if (hidden_readout) result.hidden_readout = convert(*hidden_readout);
    return result;
  }

  T readout;
  std::vector<Layer> hidden_layers = {};  // with tanh activations
  std::optional<T> hidden_readout = {};   // present if and only if there are hidden layers
};

}  // namespace fabia::relational
