#include "io/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <random>

#include "core/validation.hpp"

namespace fabia::io {
namespace {

namespace fs = std::filesystem;

void check_status(bool succeeded, const fs::path& path) {
  if (!succeeded) throw FileError(path, {errno ? errno : EIO, std::generic_category()});
}

void check_status(std::error_code code, const fs::path& path) {
  if (code) throw FileError(path, code);
}

/// Removes a file at the end of the scope, unless it has been renamed.
struct TemporaryFile {
  ~TemporaryFile() { std::remove(path.c_str()); }

  fs::path path;
};

}  // namespace

InputFile::InputFile(const fs::path& path) : path_(path) {
  std::error_code code;
  size_ = fs::file_size(path, code);
  check_status(code, path);
  file_.reset(std::fopen(path.c_str(), "rb"));
  check_status(file_ != nullptr, path);
}

std::string InputStream::read_string(std::size_t byte_count) {
  std::string bytes(byte_count, '\0');
  read_into(bytes);
  return bytes;
}

void InputFile::read_into(std::span<char> bytes) {
  errno = 0;
  check_status(std::fread(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size(), path_);
}

void write_atomically(const fs::path& path, std::span<const std::string_view> chunks) {
  std::error_code code, ignored;
  fs::path target = fs::weakly_canonical(path, code);  // replace a symlink's target
  while (!code && fs::is_symlink(fs::symlink_status(target, ignored))) {  // dangling symlink
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target, ignored), code);
  }
  check_status(code, path);
  const fs::file_status existing = fs::status(target, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    using enum std::errc;
    check_status(std::make_error_code(fs::is_directory(existing) ? is_a_directory : not_supported),
                 path);
  }

  const fs::path name = target.parent_path() / concat(".fabia-", std::random_device()(), ".tmp");
  std::unique_ptr<std::FILE, FileCloser> file(std::fopen(name.c_str(), "wbx"));
  check_status(file != nullptr, path);
  const TemporaryFile temporary{name};
  if (fs::exists(existing)) fs::permissions(temporary.path, existing.permissions(), ignored);
  for (const std::string_view chunk : chunks) {
    if (chunk.empty()) continue;  // its pointer may be null
    check_status(std::fwrite(chunk.data(), 1, chunk.size(), file.get()) == chunk.size(), path);
  }
  check_status(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, path);
  check_status(std::fclose(file.release()) == 0, path);
  fs::rename(temporary.path, target, code);
  check_status(code, path);
}

}  // namespace fabia::io
