#pragma once

#include <algorithm>
#include <cstring>

#include "api/boundary.h"

namespace ferrule {

/// Reads a caller's struct that begins with `struct_size`, and so may be from an older or a newer
/// header. The fields that it lacks are zero, as are all for a null pointer.
template <typename Struct>
Struct read_sized_struct(const Struct* given, const char* name) {
  Struct known{};
  if (given != nullptr) {
    const auto bytes = required_bytes(given, given->struct_size);
    require(bytes.size() >= sizeof(size_t), "set struct_size to sizeof({})", name);
    const size_t shared = std::min(bytes.size(), sizeof(known));
    require(
        std::ranges::all_of(bytes.subspan(shared), [](std::byte b) { return b == std::byte(); }),
        "a field of {} is set that is newer than this library", name);
    std::memcpy(&known, given, shared);
  }
  return known;
}

}  // namespace ferrule
