#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "generate/model/decoder.h"
#include "text/tokenizer.h"

namespace ferrule {

/// Whisper's special tokens, and its rules for which token may come next. Text comes first in the
/// vocabulary, then `end` and the other special tokens, and last a timestamp for each tick.
struct SpeechTokens {
  /// Throws if the tokenizer is not Whisper's.
  SpeechTokens(const Tokenizer& tokenizer, const DecoderSettings& settings);

  bool is_text(int32_t token) const { return token < end; }
  bool is_time(int32_t token) const { return token >= first_time; }

  /// Bans what may not follow the `tokens` of a window. Each segment lies between two timestamps,
  /// and time does not run backwards.
  void apply_rules(std::span<const int32_t> tokens, std::span<float> scores) const;

  int32_t end;
  int32_t start;
  int32_t translate;
  int32_t transcribe;
  int32_t earlier_text;
  int32_t no_speech;
  int32_t first_time;
  int64_t latest_first_time;
  /// By their codes, such as "en". A model of English alone has none.
  std::map<std::string, int32_t> languages;
  std::vector<int32_t> suppressed;
};

}  // namespace ferrule
