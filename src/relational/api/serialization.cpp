#include "relational/api/serialization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/validation.hpp"
#include "relational/api/model_state.hpp"

namespace fabia {

using namespace relational;

namespace {

void write_array(io::Writer& writer, const std::string& name, const Array& array) {
  writer.add_tensor_view(name, array.values, {array.rows, array.columns});
}

void write_gaussian(io::Writer& writer, std::string_view list_name, int index,
                    const DiagonalGaussian& gaussian) {
  write_array(writer, concat(list_name, ".", index, ".mean"), gaussian.mean);
  if (!gaussian.is_point_estimate())
    write_array(writer, concat(list_name, ".", index, ".log_sd"), gaussian.log_sd);
}

void write_scorer(io::Writer& writer, const PairNetwork& network) {
  write_array(writer, "form", network.feature_coefficients);
  for (int index = 0; const DiagonalGaussian& table : network.embeddings)
    write_gaussian(writer, "embeddings", index++, table);
  for (int index = 0; const DiagonalGaussian* const parameter : network.head.list_parameters())
    write_gaussian(writer, "head", index++, *parameter);
}

void write_scorer(io::Writer& writer, const BilinearScorer& scorer) {
  write_array(writer, "left", scorer.left);
  write_array(writer, "right", scorer.right);
  write_array(writer, "left_squares", scorer.left_moments);
  write_array(writer, "right_squares", scorer.right_moments);
}

/// The writer refers to the arrays of `state`. Empty `notes` select the model's own.
io::Writer create_writer(const ModelState& state, const std::string& notes) {
  const auto [offset, scale, min_value, max_value] = state.value_scale;
  const std::string& stored_notes = notes.empty() ? state.notes : notes;
  io::Writer writer;
  writer.add_metadata("kind", std::string(state.get_traits().name));
  writer.add_metadata("summary", state.summary);
  writer.add_tensor("size", std::vector{state.size}, {});
  writer.add_tensor("scale",
                    std::vector{offset, scale, min_value, max_value, state.noise_variance});
  writer.add_tensor("rated.starts", state.rated_items.row_offsets);
  writer.add_tensor("rated.items", state.rated_items.entries);
  writer.add_tensor("notes", std::vector<std::uint8_t>(stored_notes.begin(), stored_notes.end()));
  write_array(writer, "responsibilities", state.responsibilities);
  std::visit([&](const auto& scorer) { write_scorer(writer, scorer); }, state.scorer);
  return writer;
}

Array read_array(io::Reader& reader, const std::string& name) {
  constexpr int kMaxColumnCount = 1 << 16;
  Array array;
  array.values = reader.read_tensor<float>(name, 2);
  const io::Shape& shape = reader.get_shape(name, 2);
  array.rows =
      require_between(concat("the row count of tensor '", name, "'"), shape[0], 0, kMaxIdCount + 1);
  array.columns = require_between(concat("the column count of tensor '", name, "'"), shape[1], 0,
                                  kMaxColumnCount);
  require(std::ranges::all_of(array.values, [](float value) { return std::isfinite(value); }),
          "tensor '", name, "' has a value that is not finite");
  return array;
}

std::vector<DiagonalGaussian> read_gaussians(io::Reader& reader, std::string_view list_name) {
  std::vector<DiagonalGaussian> gaussians;
  while (true) {
    const std::string prefix = concat(list_name, ".", gaussians.size());
    const std::string mean_name = prefix + ".mean", log_sd_name = prefix + ".log_sd";
    if (!reader.has_tensor(mean_name)) return gaussians;
    gaussians.push_back({read_array(reader, mean_name), reader.has_tensor(log_sd_name)
                                                            ? read_array(reader, log_sd_name)
                                                            : Array()});
  }
}

/// The inverse of `PairHead::list_parameters`.
PairHead<DiagonalGaussian> read_head(io::Reader& reader) {
  const std::vector<DiagonalGaussian> parameters = read_gaussians(reader, "head");
  const std::size_t count = parameters.size();
  require(count == 1 || (count >= 4 && count % 2 == 0),
          "the number of tensors 'head.*.mean' must be 1, or even and at least 4; got ", count);
  PairHead<DiagonalGaussian> head{.readout = parameters.front()};
  for (std::size_t i = 1; i + 2 < count; i += 2)
    head.hidden_layers.push_back({.weights = parameters[i], .bias = parameters[i + 1]});
  if (count > 1) head.hidden_readout = parameters.back();
  return head;
}

PairScorer read_scorer(io::Reader& reader, const ModelKindTraits& traits) {
  if (reader.has_tensor("form")) {
    PairNetwork network{traits.network_loss, read_array(reader, "form"),
                        read_gaussians(reader, "embeddings"), read_head(reader)};
    network.validate_shapes();
    return network;
  }
  BilinearScorer scorer{read_array(reader, "left"), read_array(reader, "right"),
                        read_array(reader, "left_squares"), read_array(reader, "right_squares")};
  require(scorer.left.columns > 0 && scorer.left.columns == scorer.right.columns,
          "tensors 'left' and 'right' must have the same nonzero column count; got ",
          scorer.left.columns, " and ", scorer.right.columns);
  require(scorer.left_moments.columns == scorer.right_moments.columns,
          "tensors 'left_squares' and 'right_squares' must have the same column count; got ",
          scorer.left_moments.columns, " and ", scorer.right_moments.columns);
  require(scorer.has_moments() || !traits.has_intervals,
          "tensors 'left_squares' and 'right_squares' must have ", scorer.left.rows, " and ",
          scorer.right.rows, " rows; got ", scorer.left_moments.rows, " and ",
          scorer.right_moments.rows);
  return scorer;
}

void read_scale(io::Reader& reader, ModelState& state) {
  const std::vector<double> values = reader.read_tensor<double>("scale");
  require(values.size() == 5, "tensor 'scale' must have 5 elements; got ", values.size());
  state.value_scale = {values[0], values[1], values[2], values[3]};
  state.noise_variance = values[4];
  require(
      std::isfinite(std::accumulate(values.begin(), values.end(), 0.0)) &&
          state.value_scale.min_value <= state.value_scale.max_value && state.noise_variance >= 0,
      "tensor 'scale' must be finite with low <= high and noise >= 0; got ", join(values, ", "));
}

void validate_state(const ModelState& state) {
  const ModelKindTraits& traits = state.get_traits();
  const auto [left_count, right_count] = state.get_row_counts();
  require(left_count > 1 && right_count > 1 && (left_count == right_count || !traits.is_graph),
          "the two sides must have at least 2 rows each, and equally many for a graph; got ",
          left_count, " and ", right_count);
  const int min_size = traits.has_blocks ? 1 : 0;
  require(state.size >= min_size, "tensor 'size' must be at least ", min_size, "; got ",
          state.size);
  const Pair shape = traits.has_blocks ? Pair{left_count - 1, state.size} : Pair{0, 0};
  require(
      state.responsibilities.rows == shape.left && state.responsibilities.columns == shape.right,
      "tensor 'responsibilities' must have the shape ", shape.left, " x ", shape.right, "; got ",
      state.responsibilities.rows, " x ", state.responsibilities.columns);

  const auto& offsets = state.rated_items.row_offsets;
  const auto& items = state.rated_items.entries;
  const int offset_count = traits.is_graph ? 1 : left_count + 1, item_count = right_count - 1;
  require(std::ssize(offsets) == offset_count && offsets.front() == 0 &&
              std::ranges::is_sorted(offsets) && offsets.back() == std::ssize(items),
          "tensor 'rated.starts' must have ", offset_count, " nondecreasing offsets from 0 to ",
          items.size());
  require(std::ranges::all_of(items, [&](int item) { return item >= 0 && item < item_count; }),
          "tensor 'rated.items' must have ids from 0 to ", item_count - 1);
}

}  // namespace

bool relational::contains_pair_model(const io::Reader& reader) {
  return find_kind_traits(reader.get_metadata("kind")) != nullptr;
}

PairModel relational::read_pair_model(io::Reader& reader) {
  const ModelKindTraits* const traits = find_kind_traits(reader.get_metadata("kind"));
  require(traits != nullptr, "its kind is '", reader.get_metadata("kind"),
          "', which is not a model of ratings or links");
  const std::vector<std::uint8_t> notes = reader.read_tensor<std::uint8_t>("notes");
  ModelState state{.kind = traits->kind,
                   .scorer = read_scorer(reader, *traits),
                   .size = reader.read_tensor<int>("size", 0)[0],
                   .summary = reader.get_metadata("summary"),
                   .responsibilities = read_array(reader, "responsibilities"),
                   .notes = {notes.begin(), notes.end()}};
  read_scale(reader, state);
  state.rated_items.row_offsets = reader.read_tensor<std::int64_t>("rated.starts");
  state.rated_items.entries = reader.read_tensor<int>("rated.items");
  state.rated_items.column_count = state.get_row_counts().right;
  validate_state(state);
  return PairModel(std::move(state));
}

PairModel PairModel::load(const std::filesystem::path& path) {
  return io::load(path, read_pair_model);
}

PairModel PairModel::from_bytes(std::string_view bytes) {
  return io::load_bytes(bytes, read_pair_model);
}

std::string PairModel::to_bytes(const std::string& notes) const {
  return create_writer(*state_, notes).to_bytes();
}

void PairModel::save(const std::filesystem::path& path, const std::string& notes) const {
  create_writer(*state_, notes).write(path);
}

}  // namespace fabia
