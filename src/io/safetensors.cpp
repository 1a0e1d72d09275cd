#include "io/safetensors.hpp"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "core/resource_limits.hpp"
#include "core/validation.hpp"
#include "io/crc32.hpp"

namespace fabia::io {
namespace {

using nlohmann::json;
using Length = std::uint64_t;

constexpr Length kMaxHeaderBytes = 100'000'000;                // the format's own limit
constexpr std::size_t kMaxStringsBytes = kMaxHeaderBytes / 4;  // escaping again may double them
constexpr std::string_view kChecksumKey = R"("crc32":")";
constexpr std::string_view kBlankChecksum = "00000000";

std::string format_hex(std::uint32_t crc) {
  return concat(std::hex, std::setw(8), std::setfill('0'), crc);
}

/// The checksum covers the header too, with its own digits as zeros.
void set_checksum(std::string& header, std::string_view digits) {
  const std::size_t key = header.find(kChecksumKey);
  require(key != std::string::npos, "it has no checksum");
  header.replace(key + kChecksumKey.size(), kBlankChecksum.size(), digits);
}

std::int64_t parse_integer(const json& value) {
  require(value.is_number_integer(), "its header is damaged: a size is not a whole number");
  return value.get<std::int64_t>();
}

/// Reads in chunks, so that each is added to `crc` while it is still in the cache.
std::vector<float> read_with_checksum(InputStream& input, std::size_t bytes, std::uint32_t& crc) {
  constexpr std::size_t kChunkBytes = 1 << 18;
  std::vector<float> storage;
  storage.reserve(bytes / sizeof(float) + 1);
  for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    const std::size_t size = std::min(kChunkBytes, bytes - offset);
    storage.resize((offset + size + sizeof(float) - 1) / sizeof(float));
    char* const chunk = reinterpret_cast<char*>(storage.data()) + offset;
    input.read_into({chunk, size});
    crc = crc32({chunk, size}, crc);
  }
  return storage;
}

}  // namespace

std::string Writer::encode_header() {
  // Widest elements first, so that every tensor is aligned when the file is memory-mapped.
  std::ranges::stable_sort(tensors_, std::greater(), &Tensor::element_size);
  json entries = {{"__metadata__", metadata_}};
  entries["__metadata__"].update({{"format", "fabia"},
                                  {"format_version", std::to_string(kFormatVersion)},
                                  {"crc32", kBlankChecksum}});
  std::size_t offset = 0;
  for (const Tensor& tensor : tensors_) {
    entries[tensor.name] = {{"dtype", tensor.dtype},
                            {"shape", tensor.shape},
                            {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  std::uint32_t crc = crc32(header);
  for (const Tensor& tensor : tensors_) crc = crc32(tensor.bytes, crc);
  set_checksum(header, format_hex(crc));

  const Length length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
}

void Writer::write(const std::filesystem::path& path) {
  const std::string header = encode_header();
  std::vector<std::string_view> chunks{header};
  for (const Tensor& tensor : tensors_) chunks.push_back(tensor.bytes);
  write_atomically(path, chunks);
}

std::string Writer::to_bytes() {
  std::string bytes = encode_header();
  std::size_t byte_count = bytes.size();
  for (const Tensor& tensor : tensors_) byte_count += tensor.bytes.size();
  bytes.reserve(byte_count);
  for (const Tensor& tensor : tensors_) bytes += tensor.bytes;
  return bytes;
}

Reader::Reader(InputStream&& input, std::string_view name) {
  require(input.size() > sizeof(Length), "it is empty or truncated, at ", input.size(), " bytes");
  std::string start = input.read_string(sizeof(Length) + 1);
  Length length;
  std::memcpy(&length, start.data(), sizeof length);
  require(start.back() == '{' && length > 0 && length <= kMaxHeaderBytes,
          "it is not a fabia model: it does not start like a safetensors file");
  require(length <= input.size() - sizeof length, "it is truncated inside its header");
  std::string header = '{' + input.read_string(length - 1);
  parse_header(header);

  require(metadata_["format"] == "fabia", "it is a safetensors file, but not a fabia model");
  while (version_ > 0 && get_metadata("format_version") != std::to_string(version_)) --version_;
  require(version_ > 0, "it has format version ", get_metadata("format_version"),
          " and this release reads up to ", kFormatVersion, "; upgrade fabia");
  const std::uint64_t actual = input.size() - sizeof length - length;
  const std::vector<Tensor*> tensors = sort_tensors_by_offset();
  const std::uint64_t expected = tensors.empty() ? 0 : tensors.back()->end;
  require(actual == expected, actual < expected ? "it is truncated" : "it is damaged",
          ": its header describes ", expected, " bytes of data, and there are ", actual);
  require_memory(2.0 * actual, concat("loading ", name));
  set_checksum(header, kBlankChecksum);
  std::uint32_t crc = crc32(header);
  for (Tensor* const tensor : tensors)
    tensor->storage = read_with_checksum(input, tensor->byte_count(), crc);
  require(format_hex(crc) == get_metadata("crc32"),
          "it is damaged or was altered: the checksum does not match");
}

void Reader::parse_header(const std::string& header) {
  try {
    const json entries = json::parse(header);
    for (const auto& [name, entry] : entries.items()) {
      if (name == "__metadata__") {
        entry.get_to(metadata_);
      } else {
        const json& offsets = entry.at("data_offsets");
        Tensor& tensor = tensors_[name];
        entry.at("dtype").get_to(tensor.dtype);
        require(entry.at("shape").is_array(), "its header is damaged: a shape is not a list");
        for (const json& extent : entry.at("shape")) tensor.shape.push_back(parse_integer(extent));
        tensor.begin = parse_integer(offsets.at(0));
        tensor.end = parse_integer(offsets.at(1));
      }
    }
  } catch (const json::exception&) {
    throw InvalidArgument("its header is damaged");
  }
}

/// Throws unless the tensors are contiguous.
std::vector<Reader::Tensor*> Reader::sort_tensors_by_offset() {
  std::vector<Tensor*> tensors;
  for (auto& [name, tensor] : tensors_) tensors.push_back(&tensor);
  std::ranges::sort(tensors, {},
                    [](Tensor* tensor) { return std::pair(tensor->begin, tensor->end); });
  std::uint64_t size = 0;
  for (const Tensor* const tensor : tensors) {
    require(tensor->begin == size && tensor->end >= size,
            "its header is damaged: tensors overlap or leave gaps");
    size = tensor->end;
  }
  return tensors;
}

const std::string& Reader::get_metadata(const std::string& name) const {
  require(metadata_.contains(name), "its metadata has no '", name, "'");
  return metadata_.at(name);
}

const Shape& Reader::get_shape(const std::string& name, std::size_t rank) const {
  require(has_tensor(name), "it has no tensor '", name, "'");
  const Shape& shape = tensors_.at(name).shape;
  require(shape.size() == rank, "tensor '", name, "' has ", shape.size(), " dimensions, not ",
          rank);
  return shape;
}

Reader::Tensor& Reader::get_validated_tensor(const std::string& name, std::size_t rank,
                                             const std::string& dtype, std::size_t element_size) {
  double size = element_size;  // a double cannot overflow
  for (const std::int64_t extent : get_shape(name, rank)) size *= extent < 0 ? NAN : 1.0 * extent;
  Tensor& tensor = tensors_.at(name);
  require(tensor.dtype == dtype, "tensor '", name, "' is ", tensor.dtype, ", not ", dtype);
  require(size == tensor.byte_count(), "the shape of tensor '", name, "' does not match its size");
  return tensor;
}

std::string encode_strings(const std::vector<std::string>& strings, std::string_view name) {
  try {
    std::string text = json(strings).dump();
    require(text.size() <= kMaxStringsBytes, name, " takes ", text.size(), " bytes; the limit is ",
            kMaxStringsBytes);
    return text;
  } catch (const json::exception&) {
    throw InvalidArgument(concat(name, " holds text that is not UTF-8"));
  }
}

std::vector<std::string> decode_strings(const std::string& text, std::string_view name) {
  try {
    return json::parse(text).get<std::vector<std::string>>();
  } catch (const json::exception&) {
    throw InvalidArgument(concat(name, " is not a list of strings"));
  }
}

}  // namespace fabia::io
