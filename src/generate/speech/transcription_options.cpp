#include "generate/speech/transcription_options.h"

#include <array>
#include <limits>

#include "generate/search/option_field.h"

namespace ferrule {

void TranscriptionOptions::set(std::string_view name, double value) {
  using Own = TranscriptionOptions;
  constexpr double kAny = std::numeric_limits<double>::infinity();
  constexpr double kLeastStep = 0.01;
  static constexpr auto kFields = std::to_array<OptionField<Own>>({
      {"num_beams", 1, 64, &Own::num_beams},
      {"word_timestamps", 0, 1, &Own::word_timestamps},
      {"random_seed", -1, 0x1p53, &Own::random_seed},
      {"temperature", 0, 100, nullptr, &Own::temperature},
      {"temperature_step", 0, 1, nullptr, &Own::temperature_step},
      {"compression_ratio_threshold", 0, kAny, nullptr, &Own::compression_ratio_threshold},
      {"logprob_threshold", -kAny, 0, nullptr, &Own::logprob_threshold},
      {"no_speech_threshold", 0, 1, nullptr, &Own::no_speech_threshold},
  });
  require(name != "temperature_step" || value <= 0 || value >= kLeastStep,
          "temperature_step is {}, but should be 0, or else {} or more", value, kLeastStep);
  find_option<Own>(kFields, name, "transcription").set(*this, value);
}

}  // namespace ferrule
