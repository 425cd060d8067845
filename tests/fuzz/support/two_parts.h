#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace ferrule::fuzz {

/// An input's bytes before the first zero, and those after it.
inline std::pair<std::string_view, std::string_view> split_at_zero(const uint8_t* data,
                                                                   size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const size_t zero = input.find('\0');
  return {input.substr(0, zero), zero < size ? input.substr(zero + 1) : ""};
}

}  // namespace ferrule::fuzz
