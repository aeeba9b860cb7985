#include "formats/checksum.h"

#include <isa-l/crc.h>

namespace tailrace {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  constexpr std::size_t kFitsInt = std::size_t{1} << 30U;
  std::uint32_t state = ~so_far;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kFitsInt);
    state = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(part.data())),
                        static_cast<int>(part.size()), state);
    bytes.remove_prefix(part.size());
  }
  return ~state;
}

}  // namespace tailrace
