#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory.h"
#include "support/integers.h"

namespace ferrule::kernels {

/// Lays out aligned arrays in scratch memory. Made without memory it only measures them, so that
/// one piece of code gives both the size of the scratch and its parts.
class ScratchLayout {
 public:
  explicit ScratchLayout(std::byte* memory = nullptr) : memory_(memory) {}

  template <typename T>
  T* take(int64_t count) {
    const size_t offset = bytes_;
    bytes_ += round_up(count * sizeof(T), kAlignment);  // NOLINT(bugprone-sizeof-expression)
    return memory_ != nullptr ? reinterpret_cast<T*>(memory_ + offset) : nullptr;
  }

  size_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  size_t bytes_ = 0;
};

}  // namespace ferrule::kernels
