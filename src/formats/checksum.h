#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace tailrace {

/// The CRC-32C of `bytes`, or of the bytes whose CRC is `so_far` and then these.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

/// The form in which checkpoints and record files store a CRC.
constexpr std::uint32_t masked(std::uint32_t crc) { return std::rotr(crc, 15) + 0xA282'EAD8U; }

}  // namespace tailrace
