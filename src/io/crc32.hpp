#pragma once

#include <cstdint>
#include <string_view>

namespace fabia::io {

/// The CRC-32 of zlib and PNG. Pass a previous result as `crc` to continue it.
std::uint32_t crc32(std::string_view bytes, std::uint32_t crc = 0);

}  // namespace fabia::io
