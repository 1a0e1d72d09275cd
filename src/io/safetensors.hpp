// The container of every model file: safetensors, with a format version and a checksum.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/validation.hpp"
#include "io/files.hpp"

namespace fabia::io {

inline constexpr int kFormatVersion = 3;

using Shape = std::vector<std::int64_t>;

/// Returns the safetensors name of an element type.
template <class T>
std::string get_dtype() {
  const char* const kind = std::is_floating_point_v<T> ? "F" : std::is_signed_v<T> ? "I" : "U";
  return concat(kind, 8 * sizeof(T));
}

class Writer {
 public:
  void add_metadata(const std::string& name, std::string text) {
    metadata_[name] = std::move(text);
  }

  /// Does not copy: `values` must remain valid until `write` or `to_bytes` returns.
  template <class T>
  void add_tensor_view(const std::string& name, const std::vector<T>& values, Shape shape) {
    const auto* const bytes = reinterpret_cast<const char*>(values.data());
    tensors_.push_back(
        {name, get_dtype<T>(), sizeof(T), std::move(shape), {bytes, values.size() * sizeof(T)}});
  }
  template <class T>
  void add_tensor(const std::string& name, const std::vector<T>& values, Shape shape) {
    add_tensor_view(name, values, std::move(shape));
    tensors_.back().bytes = copies_.emplace_back(tensors_.back().bytes);
  }
  template <class T>
  void add_tensor(const std::string& name, const std::vector<T>& values) {
    add_tensor(name, values, {std::ssize(values)});
  }

  /// Replaces `path` atomically.
  void write(const std::filesystem::path& path);
  /// Returns the bytes that `write` would store.
  std::string to_bytes();

 private:
  struct Tensor {
    std::string name;
    std::string dtype;
    std::size_t element_size;
    Shape shape;
    std::string_view bytes;
  };

  /// Returns the length prefix and the JSON header, and sorts `tensors_` into file order.
  std::string encode_header();

  std::map<std::string, std::string> metadata_;
  std::vector<Tensor> tensors_;
  std::deque<std::string> copies_;
};

/// Throws InvalidArgument for malformed contents. Never allocates more than a small
/// multiple of the file's size.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : Reader(InputFile(path), path.string()) {}
  /// An OutOfMemory quotes `name`.
  Reader(InputStream&& input, std::string_view name);

  int version() const { return version_; }
  const std::string& get_metadata(const std::string& name) const;
  bool has_tensor(const std::string& name) const { return tensors_.contains(name); }
  const Shape& get_shape(const std::string& name, std::size_t rank) const;

  /// Moves the values out of the reader, so each tensor can be read only once.
  template <class T>
  std::vector<T> read_tensor(const std::string& name, std::size_t rank = 1) {
    Tensor& tensor = get_validated_tensor(name, rank, get_dtype<T>(), sizeof(T));
    std::vector<float> storage = std::exchange(tensor.storage, std::nullopt).value();
    if constexpr (std::is_same_v<T, float>) {
      return storage;
    } else {
      std::vector<T> values(tensor.byte_count() / sizeof(T));
      if (!values.empty()) std::memcpy(values.data(), storage.data(), tensor.byte_count());
      return values;
    }
  }

 private:
  struct Tensor {
    std::uint64_t byte_count() const { return end - begin; }

    std::string dtype;
    Shape shape;
    std::uint64_t begin;
    std::uint64_t end;
    std::optional<std::vector<float>> storage;  // float tensors are returned without a copy
  };

  void parse_header(const std::string& header);
  std::vector<Tensor*> sort_tensors_by_offset();
  Tensor& get_validated_tensor(const std::string& name, std::size_t rank, const std::string& dtype,
                               std::size_t element_size);

  std::map<std::string, std::string> metadata_;
  std::map<std::string, Tensor> tensors_;
  int version_ = kFormatVersion;
};

/// Returns `deserialize(reader)`. Malformed contents throw a BadModelFile that quotes `name`.
template <class Deserialize>
auto load(InputStream&& input, std::string_view name, Deserialize deserialize) {
  try {
    Reader reader(std::move(input), name);
    return deserialize(reader);
  } catch (const InvalidArgument& error) {
    throw BadModelFile(concat("cannot load ", name, ": ", error.what()));
  }
}

template <class Deserialize>
auto load(const std::filesystem::path& path, Deserialize deserialize) {
  return load(InputFile(path), path.string(), deserialize);
}

template <class Deserialize>
auto load_bytes(std::string_view bytes, Deserialize deserialize) {
  return load(InputBuffer(bytes), "the serialized model", deserialize);
}

/// Convert to and from a JSON array. Both throw an InvalidArgument that quotes `name`.
std::string encode_strings(const std::vector<std::string>& strings, std::string_view name);
std::vector<std::string> decode_strings(const std::string& text, std::string_view name);

}  // namespace fabia::io
