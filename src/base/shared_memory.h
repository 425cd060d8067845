#pragma once

#include <cstddef>
#include <utility>

#include "base/descriptor.h"

namespace ferrule {

/// A mapping of memory that other processes may map too.
class SharedMemory {
 public:
  /// New memory, full of zeros, that has no name and so goes with its last user. No process can
  /// shrink it, which would crash the others.
  static Descriptor create(size_t bytes);

  SharedMemory() = default;
  SharedMemory(const Descriptor& memory, size_t bytes);
  SharedMemory(SharedMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  SharedMemory& operator=(SharedMemory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~SharedMemory();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace ferrule
