#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <span>

#include "graph/attributes.h"

namespace ferrule {

/// SplitMix64: a counter, scrambled. So any place in its sequence can be reached at once.
class RandomGenerator {
 public:
  explicit RandomGenerator(uint64_t state) : state_(state) {}

  uint64_t next() {
    state_ += kIncrement;
    uint64_t bits = (state_ ^ state_ >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  /// A float or double that is at least 0 and below 1.
  template <typename T>
  T uniform() {
    constexpr int kDigits = std::numeric_limits<T>::digits;
    return static_cast<T>(static_cast<int64_t>(next() >> (64 - kDigits))) /
           static_cast<T>(int64_t{1} << kDigits);
  }

  /// A generator of its own for each element of a result, which then does not depend on how the
  /// elements are shared among threads.
  RandomGenerator for_element(uint64_t index) const {
    return RandomGenerator(RandomGenerator(state_ + index * kIncrement).next());
  }

 private:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  uint64_t state_;
};

/// Fills in the elements from `first` on of a normally distributed result. For float and double.
template <typename T>
void fill_normal(RandomGenerator run, int64_t first, double mean, double deviation,
                 std::span<T> values);

/// A node's randomness. The attribute `seed`, if it has one, fixes what each run in turn gets.
class RandomSource {
 public:
  explicit RandomSource(const Attributes& attributes);

  /// Any number of threads may call it at once.
  RandomGenerator next_run() const;

 private:
  bool is_seeded_;
  uint64_t seed_;
  mutable std::atomic<uint64_t> runs_ = 0;
};

}  // namespace ferrule
