#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.h"
#include "graph/tensor.h"
#include "ops/signal/fft.h"

namespace ferrule {

/// All audio in the library has one channel, and this many samples in a second.
inline constexpr int64_t kSampleRate = 16000;

/// Whisper's features: the logarithm of the power in bands of Slaney's mel scale, for frames of 25
/// ms that begin every 10 ms. Threads may share it.
class MelSpectrogram {
 public:
  static constexpr int64_t kHop = 160;

  MelSpectrogram(int64_t bands, int64_t frames);

  /// float32 [1, bands, frames]. Silence follows the samples, of which there are `kHop` for each
  /// frame at most.
  Tensor of(std::span<const float> samples, Team& team) const;

 private:
  /// A triangle over some frequencies of the transform.
  struct Band {
    int64_t first = 0;
    std::vector<double> weights;
  };

  void write_frames(std::span<const float> samples, int64_t begin, int64_t end,
                    float* features) const;

  int64_t frames_;
  std::vector<double> window_;
  std::vector<Band> bands_;
  Fft fft_;
};

}  // namespace ferrule
