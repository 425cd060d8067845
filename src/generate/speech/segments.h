#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "audio/silence.h"
#include "generate/speech/speech_tokens.h"

namespace ferrule {

struct SpokenWord {
  std::string text;  ///< With its punctuation, and the space before it.
  TimeSpan time;
};

struct SpokenSegment {
  std::string text;
  TimeSpan time;
  std::vector<int32_t> tokens;  ///< Of its text.
  std::vector<TimeSpan> token_times;
  std::vector<SpokenWord> words;
};

struct WindowSegments {
  std::vector<SpokenSegment> segments;  ///< With their times and tokens alone.
  /// How many ticks they account for. A segment that the window's end cut short is left to the
  /// next.
  int64_t ticks;
};

/// Cuts the tokens of a window of `ticks` at their timestamps. `ends` is empty, or from
/// `token_times`.
WindowSegments cut_segments(const SpeechTokens& special, std::span<const int32_t> tokens,
                            std::span<const int64_t> ends, int64_t ticks);

/// Gives a segment its text, and its words if its tokens have times.
void spell_out(const std::shared_ptr<const Tokenizer>& tokenizer, std::string_view language,
               SpokenSegment& segment);

}  // namespace ferrule
