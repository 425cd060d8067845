#pragma once

#include <utility>

namespace ferrule {

/// Owns an open file, socket or the like, or nothing.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Negative for nothing.
  int number() const { return number_; }

 private:
  int number_ = -1;
};

/// Throws `errno` as "cannot ACTION: reason".
[[noreturn]] void fail_in_system(const char* action);

}  // namespace ferrule
