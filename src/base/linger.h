#pragma once

#include <cstddef>
#include <cstdint>

// When memory that is kept for later runs is given back.

namespace ferrule {

/// After this many nanoseconds in which no run needed it.
inline constexpr int64_t kLinger = 2'000'000'000;

/// This much may stay for ever, so that a small model never wakes a thread to give it back.
inline constexpr size_t kAlwaysKept = size_t{16} << 20;

}  // namespace ferrule
