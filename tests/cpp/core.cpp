#include <algorithm>

#include "core/csr_matrix.hpp"
#include "io/crc32.hpp"
#include "io/safetensors.hpp"
#include "testing.hpp"

namespace fabia {
namespace {

std::string serialize_example() {
  io::Writer writer;
  writer.add_metadata("note", "text");
  writer.add_tensor("bytes", std::vector<std::uint8_t>{1, 2, 3});
  writer.add_tensor("floats", std::vector<float>{0.5f, -2});
  return writer.to_bytes();
}

bool is_example(io::Reader& reader) {
  return reader.get_metadata("note") == "text" &&
         reader.read_tensor<std::uint8_t>("bytes") == std::vector<std::uint8_t>{1, 2, 3} &&
         reader.read_tensor<float>("floats") == std::vector<float>{0.5f, -2};
}

TEST(safetensors_round_trips_through_a_buffer) {
  CHECK(io::load_bytes(serialize_example(), is_example));
}

TEST(safetensors_rejects_every_truncation_and_bit_flip) {
  const std::string bytes = serialize_example();
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    CHECK_THROWS_AS(io::load_bytes(bytes.substr(0, index), is_example), BadModelFile);
    std::string corrupt = bytes;
    corrupt[index] ^= 1;
    CHECK_THROWS_AS(io::load_bytes(corrupt, is_example), BadModelFile);
  }
}

TEST(crc32_matches_the_standard_and_is_incremental) {
  CHECK(io::crc32("123456789") == 0xcbf43926u);
  std::string bytes;
  std::uint32_t crc = 0;
  for (int index = 0; index < 600; ++index) {
    bytes.push_back(static_cast<char>(index * index));
    crc = io::crc32({&bytes.back(), 1}, crc);
    CHECK(io::crc32(bytes) == crc);
  }
}

TEST(csr_matrix_construction_is_stable) {
  const int rows[] = {2, 0, 2, 0};
  const CsrMatrix<int> matrix(
      3, 4, 4, [&](std::size_t i) { return rows[i]; }, [](int i) { return i; });
  CHECK(matrix.row_offsets == std::vector<std::int64_t>{0, 2, 2, 4});
  CHECK(std::ranges::equal(matrix[0], std::vector{1, 3}));
  CHECK(std::ranges::equal(matrix[2], std::vector{0, 2}));
}

TEST(range_error_names_its_parameter) {
  std::string parameter;
  try {
    require_hidden_widths({4, 0}, 2, 10);
  } catch (const InvalidArgument& error) {
    parameter = error.parameter;
  }
  CHECK(parameter == "hidden");
}

TEST(invalid_argument_expands_its_suggestion) {
  const InvalidArgument error("bad {cell}", "likelihood", "pass {likelihood} or {drop}", "poisson");
  CHECK(std::string(error.what()) == "bad {cell}: pass likelihood='poisson' or drop");
}

}  // namespace
}  // namespace fabia
