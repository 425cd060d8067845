#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "generate/search/ranking.h"

namespace ferrule {

/// Draws the tokens of one row. A seed gives the same draws with any standard library.
class Sampler {
 public:
  Sampler(uint64_t seed, size_t row);

  /// Applies the temperature, top-p and min-p to what top-k has left.
  Candidate draw(std::span<const Candidate> given, const SearchOptions& options);

 private:
  std::mt19937_64 random_;
  std::vector<Candidate> weighted_;
};

}  // namespace ferrule
