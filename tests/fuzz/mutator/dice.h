#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "mutator/message.h"

namespace ferrule::fuzz {

/// Random choices that favour the numbers at which checks and arithmetic go wrong.
class Dice {
 public:
  explicit Dice(unsigned seed) : generator_(seed) {}

  int64_t below(size_t count) { return static_cast<int64_t>(generator_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }

  /// Null if there are none.
  Field* pick(const std::vector<Field*>& fields) {
    return fields.empty() ? nullptr : fields[below(fields.size())];
  }

  int64_t integer_near(int64_t old) {
    constexpr int kPowers[] = {6, 7, 8, 15, 16, 24, 30, 31, 31, 32, 32, 40, 55, 61, 62, 62, 63, 63};
    switch (below(5)) {
      case 0: return static_cast<int64_t>(static_cast<uint64_t>(old) + below(5) - 2);
      case 1: return below(4) - 1;
      case 2: return below(26) - 8;
      default: break;
    }
    const uint64_t edge = (uint64_t{1} << kPowers[below(std::size(kPowers))]) + below(3) - 1;
    return static_cast<int64_t>(one_in(4) ? -edge : edge);
  }

  double real() {
    constexpr double kEdges[] = {NAN, INFINITY, 0, 0.5, 1e-40, 1e-9, 1e10, 1e19, 3e38, 1e300};
    if (one_in(3)) {
      return static_cast<double>(integer_near(0));
    }
    return kEdges[below(std::size(kEdges))] * (one_in(3) ? -1 : 1);
  }

 private:
  std::mt19937 generator_;
};

}  // namespace ferrule::fuzz
