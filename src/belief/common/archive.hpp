// Bidirectional checkpoint serialization: one `serialize` method per class both saves and loads it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/storage.hpp"
#include "core/validation.hpp"
#include "io/safetensors.hpp"

namespace fabia::belief {

/// Loading throws InvalidArgument for an entry that is missing or out of range.
class Archive {
 public:
  /// The limit of step and row counts. Their sums and products with a batch size fit 64 bits.
  static constexpr std::int64_t kMaxCount = std::int64_t{1} << 37;

  Archive(Backend* backend, io::Writer& writer) : backend_(backend), writer_(&writer) {}
  Archive(Backend* backend, io::Reader& reader) : backend_(backend), reader_(&reader) {}

  bool is_loading() const { return reader_ != nullptr; }
  int get_version() const { return is_loading() ? reader_->version() : io::kFormatVersion; }
  Backend& get_backend() const { return *backend_; }

  /// Returns an archive whose entry names are prefixed with `name`.
  template <class... Parts>
  Archive open_scope(const Parts&... name) const {
    Archive scope = *this;
    scope.prefix_ += concat(name..., ".");
    return scope;
  }

  /// Serializes a list.
  template <class T>
  void operator()(const std::string& name, std::vector<T>& values,
                  std::optional<std::int64_t> expected_size = {}) const {
    if (!is_loading()) return writer_->add_tensor(prefix_ + name, values);
    values = reader_->read_tensor<T>(prefix_ + name);
    require(!expected_size || std::ssize(values) == *expected_size, prefix_, name, " has ",
            values.size(), " values, not ", expected_size.value_or(0));
  }

  /// Serializes an integer, a boolean or an enumerator.
  template <class T>
  void operator()(const std::string& name, T& value, std::int64_t min_value,
                  std::int64_t max_value) const {
    std::vector values{static_cast<std::int64_t>(value)};
    (*this)(name, values, 1);
    if (!is_loading()) return;
    value = static_cast<T>(require_between(prefix_ + name, values[0], min_value, max_value));
  }
  void serialize_count(const std::string& name, std::int64_t& value) const {
    (*this)(name, value, 0, kMaxCount);
  }

  template <std::floating_point T>
  void operator()(const std::string& name, T& value) const {
    std::vector values{value};
    (*this)(name, values, 1);
    value = values[0];
  }

  void operator()(const std::string& name, Matrix& matrix, int row_count, int column_count) const {
    std::vector<float> values =
        is_loading() ? std::vector<float>() : matrix.download(get_backend()).values;
    (*this)(name, values, std::int64_t{row_count} * column_count);
    if (is_loading()) matrix = Matrix(get_backend(), row_count, column_count, values.data());
  }

  void operator()(const std::string& name, Parameter& parameter, int row_count,
                  int column_count) const {
    (*this)(name + ".value", parameter.value, row_count, column_count);
    (*this)(name + ".first", parameter.first_moment, row_count, column_count);
    (*this)(name + ".second", parameter.second_moment, row_count, column_count);
  }

  /// Serializes and returns whether `value` is set. The caller then serializes its contents, which
  /// loading initializes with `create_default()`.
  template <class T, class Factory>
  bool serialize_presence(const std::string& name, std::optional<T>& value,
                          Factory create_default) const {
    bool is_present = value.has_value();
    (*this)("has_" + name, is_present, 0, 1);
    if (is_loading()) value = is_present ? std::optional<T>(create_default()) : std::nullopt;
    return is_present;
  }
  template <class T>
  bool serialize_presence(const std::string& name, std::optional<T>& value) const {
    return serialize_presence(name, value, [] { return T(); });
  }

 private:
  Backend* backend_;
  io::Writer* writer_ = nullptr;
  io::Reader* reader_ = nullptr;
  std::string prefix_ = "state.";
};

}  // namespace fabia::belief
