#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fabia {

/// The base class of all fabia exceptions.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, value or option is invalid. The message names it.
class InvalidArgument : public Error {
 public:
  /// The message is `reason`, followed by `suggestion` if that is not empty.
  explicit InvalidArgument(std::string reason, std::string parameter = {},
                           std::string suggestion = {}, std::string value = {});

  std::string reason;
  /// The option to change, or empty if no single option is the cause.
  std::string parameter;
  /// A template in which `{name}` stands for an option, so that each interface can use its syntax.
  std::string suggestion;
  /// The suggested value of `parameter`, or empty.
  std::string value;
};

/// An allocation would exceed the available memory.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A device is unavailable or has failed. The message names the cause.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Training produced a non-finite value.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// A file is not a fabia model, is corrupt, or has a newer format version.
class BadModelFile : public Error {
 public:
  using Error::Error;
};

/// A system call failed to read or write a file.
class FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, std::error_code code)
      : Error(path.string() + ": " + code.message()), path(path), code(code) {}

  std::filesystem::path path;
  std::error_code code;
};

}  // namespace fabia
