#include "belief/network/resizing.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <variant>

namespace fabia::belief {
namespace {

/// A `UnitMapping` in backend memory, for the rows or the columns of a matrix.
struct AxisMapping {
  /// The identity.
  explicit AxisMapping(int width) : width(width) {}

  AxisMapping(Backend& backend, const UnitMapping& mapping, float center)
      : width(static_cast<int>(mapping.source_indices.size())),
        source_indices(backend, mapping.source_indices),
        regressor_count(static_cast<int>(mapping.coefficients.rows)) {
    if (regressor_count > 0) coefficients = Buffer(backend, mapping.coefficients.values);
    std::vector<float> values;
    for (const float mean : mapping.means) values.push_back(mean - center);
    for (int regressor = 0; regressor < regressor_count; ++regressor) {
      const float offset = mapping.means[mapping.source_indices[regressor]] - center;
      for (int unit = 0; unit < mapping.coefficients.columns; ++unit)
        values[unit] -= mapping.coefficients(regressor, unit) * offset;
    }
    for (const int source : mapping.source_indices) {
      if (source != UnitMapping::kNewUnit) values[source] = 0;
    }
    intercepts = Buffer(backend, values);
  }

  int width;
  Buffer<int> source_indices;
  int regressor_count = 0;  // the row count of `coefficients`
  Buffer<float> coefficients;
  Buffer<float> intercepts;  // the constant part of each removed, centered input; otherwise zero
};

/// Allocates the resized parameters at once, but defers the operators that fill them to
/// `run_operators`, so that the host waits for the device only once.
class ParameterResizer {
 public:
  explicit ParameterResizer(Backend& backend) : backend_(backend) {}

  DenseLayer resize_layer(const DenseLayer& source, const AxisMapping& inputs,
                          const AxisMapping& outputs) {
    Parameter bias = source.bias;
    if (inputs.intercepts.data()) {
      bias.value = resize_matrix(bias.value, AxisMapping(1), AxisMapping(bias.value.column_count));
      operators_.push_back(FoldInputs{inputs.intercepts.data(), source.weights.value, bias.value});
    }
    DenseLayer layer = source;
    layer.weights = resize_parameter(source.weights, inputs, outputs);
    if (inputs.regressor_count > 0) {
      const int input_count = source.weights.value.row_count;
      const Matrix weights = resize_matrix(source.weights.value, AxisMapping(input_count), outputs);
      for (int regressor = 0; regressor < inputs.regressor_count; ++regressor) {
        operators_.push_back(FoldInputs{inputs.coefficients.data() + regressor * input_count,
                                        weights, layer.weights.value.slice_rows(regressor, 1)});
      }
    }
    layer.bias = resize_parameter(bias, AxisMapping(1), outputs);
    return layer;
  }

  Baseline resize_baseline(const Baseline& source, const AxisMapping& inputs) {
    const AxisMapping units(source.readout.value.column_count);
    Baseline baseline;
    baseline.hidden = resize_layer(source.hidden, inputs, units);
    baseline.readout = resize_parameter(source.readout, AxisMapping(1), units);
    baseline.statistics = Buffer(backend_, source.statistics.download(backend_));
    return baseline;
  }

  /// The sources and the mappings must still be alive.
  void run_operators() const {
    backend_.run_repeated(1, [&] {
      for (const auto& op : operators_)
        std::visit([&](const auto& alternative) { backend_.run(alternative); }, op);
    });
  }

 private:
  Matrix resize_matrix(const Matrix& source, const AxisMapping& rows, const AxisMapping& columns) {
    const Matrix& target = matrices_.emplace_back(backend_, rows.width, columns.width);
    operators_.push_back(
        GatherSubmatrix{source, rows.source_indices.data(), columns.source_indices.data(), target});
    return target;
  }

  Parameter resize_parameter(const Parameter& source, const AxisMapping& rows,
                             const AxisMapping& columns) {
    return {resize_matrix(source.value, rows, columns),
            resize_matrix(source.first_moment, rows, columns),
            resize_matrix(source.second_moment, rows, columns)};
  }

  Backend& backend_;
  std::vector<Matrix> matrices_;  // keeps the temporaries alive
  std::vector<std::variant<GatherSubmatrix, FoldInputs>> operators_;
};

std::vector<std::uint32_t> map_unit_ids(const std::vector<std::uint32_t>& unit_ids,
                                        const UnitMapping& mapping) {
  std::uint32_t max_id = std::ranges::max(unit_ids);
  std::vector<std::uint32_t> result;
  for (const int source : mapping.source_indices)
    result.push_back(source == UnitMapping::kNewUnit ? ++max_id : unit_ids[source]);
  return result;
}

}  // namespace

UnitMapping UnitMapping::make_identity(int width) {
  UnitMapping mapping{std::vector<int>(width), std::vector<float>(width)};
  std::iota(mapping.source_indices.begin(), mapping.source_indices.end(), 0);
  return mapping;
}

NetworkMapping make_identity_mapping(const Network& network) {
  NetworkMapping mapping;
  for (const int width : network.get_hidden_widths())
    mapping.push_back(UnitMapping::make_identity(width));
  return mapping;
}

Network resize_network(Backend& backend, const Network& network, const NetworkMapping& mapping) {
  Network result = network;
  result.levels.resize(1);
  result.generative.clear();
  result.recognition.clear();
  result.baselines.clear();

  ParameterResizer resizer(backend);
  std::deque<AxisMapping> axes{AxisMapping(network.get_width(0))};
  for (int l = 0;; ++l) {
    const AxisMapping& lower = axes[l];
    const AxisMapping& upper =
        l < network.get_depth()
            ? axes.emplace_back(backend, mapping[l], network.get_hidden_center(l + 1))
            : axes.emplace_back(0);
    result.generative.push_back(resizer.resize_layer(network.generative[l], upper, lower));
    if (upper.width == 0) break;
    result.append_level(backend, map_unit_ids(network.levels[l + 1].unit_ids, mapping[l]));
    result.recognition.push_back(resizer.resize_layer(network.recognition[l], lower, upper));
    if (!network.baselines.empty())
      result.baselines.push_back(resizer.resize_baseline(network.baselines[l], lower));
  }
  resizer.run_operators();
  return result;
}

}  // namespace fabia::belief
