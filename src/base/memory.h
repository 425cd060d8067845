#pragma once

#include <cstddef>
#include <utility>

#include "base/memory_account.h"

namespace ferrule {

/// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;
inline constexpr size_t kHugePage = size_t{2} << 20;

/// Uninitialised, aligned memory. A large block comes straight from the system, in huge pages where
/// those are allowed, and goes back to it on release. It is counted as `ChargeTo` says.
class Memory {
 public:
  Memory() = default;
  explicit Memory(size_t bytes);
  Memory(Memory&& other) noexcept
      : charge_(std::move(other.charge_)),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  Memory& operator=(Memory&& other) noexcept {
    std::swap(charge_, other.charge_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Memory();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  Charge charge_;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace ferrule
