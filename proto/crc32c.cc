#include "proto/crc32c.h"

#include <isa-l/crc.h>

#include <cstddef>

namespace baton {

std::uint32_t crc32c(std::string_view data, std::uint32_t preceding) {
  // ISA-L takes an int for the length, and leaves both inversions to its caller.
  constexpr std::size_t kPieceBytes = std::size_t{1} << 30;
  std::uint32_t state = ~preceding;
  while (!data.empty()) {
    const std::string_view piece = data.substr(0, kPieceBytes);
    auto* start = reinterpret_cast<unsigned char*>(const_cast<char*>(piece.data()));
    state = crc32_iscsi(start, static_cast<int>(piece.size()), state);
    data.remove_prefix(piece.size());
  }
  return ~state;
}

}  // namespace baton
