#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

struct soxr;

namespace ferrule::media {

/// Brings a recording, piece by piece, to the one channel and the rate that speech.h takes.
class Resampler {
 public:
  /// Throws `Error` for a rate that no recording has.
  Resampler(double rate, size_t channels);

  bool takes(double rate, size_t channels) const { return rate == rate_ && channels == channels_; }

  /// `frames` has its channels interleaved. An empty piece is the last, and
  /// gives what was held back. The result is valid until the next call.
  std::span<const float> convert(std::span<const float> frames);

 private:
  void mix(std::span<const float> frames);

  double rate_;
  size_t channels_;
  std::unique_ptr<soxr, void (*)(soxr*)> filter_;  // Null if the rate is right already.
  std::vector<float> mixed_;
  std::vector<float> converted_;
};

}  // namespace ferrule::media
