// Sequential input from files or buffers, and atomic file output. File operations throw FileError.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fabia::io {

class InputStream {
 public:
  virtual ~InputStream() = default;

  virtual std::uint64_t size() const = 0;
  /// Fills `bytes`. The caller must not read more than `size()` bytes in total.
  virtual void read_into(std::span<char> bytes) = 0;
  std::string read_string(std::size_t byte_count);
};

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

class InputFile final : public InputStream {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::uint64_t size() const override { return size_; }
  void read_into(std::span<char> bytes) override;

 private:
  std::filesystem::path path_;
  std::uint64_t size_;
  std::unique_ptr<std::FILE, FileCloser> file_;
};

class InputBuffer final : public InputStream {
 public:
  /// `contents` must outlive the stream.
  explicit InputBuffer(std::string_view contents) : contents_(contents) {}

  std::uint64_t size() const override { return contents_.size(); }
  void read_into(std::span<char> bytes) override {
    offset_ += contents_.copy(bytes.data(), bytes.size(), offset_);
  }

 private:
  std::string_view contents_;
  std::size_t offset_ = 0;
};

/// Writes the concatenation of `chunks`. Readers see the previous file or the complete new one,
/// even after a crash.
void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> chunks);

}  // namespace fabia::io
