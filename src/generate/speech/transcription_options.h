#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// docs/speech.md gives their meanings.
struct TranscriptionOptions {
  /// Throws for an unknown name, or a value that is out of range.
  void set(std::string_view name, double value);

  int64_t num_beams = 1;
  int64_t word_timestamps = 0;
  int64_t random_seed = 0;
  double temperature = 0;
  double temperature_step = 0.2;
  double compression_ratio_threshold = 2.4;
  double logprob_threshold = -1;
  double no_speech_threshold = 0.6;

  std::string language;  ///< A code, or empty to detect it.
  bool translates = false;
  std::vector<int32_t> initial_prompt;
};

}  // namespace ferrule
