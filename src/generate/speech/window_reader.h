#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generate/search/generator.h"
#include "generate/speech/speech_tokens.h"
#include "generate/speech/transcription_options.h"

namespace ferrule {

struct WindowText {
  std::string language;
  bool may_be_no_speech = false;
  std::vector<int32_t> tokens;  ///< With their timestamps. None if there was no speech.
  std::vector<int64_t> ends;    ///< From `token_times`, if words are to have times.
};

/// Finds the tokens for as much audio as the encoder takes, with the generation loop.
class WindowReader {
 public:
  WindowReader(std::shared_ptr<const Decoder> decoder, std::shared_ptr<const Tokenizer> tokenizer);

  const SpeechTokens& special() const { return special_; }

  WindowText read(std::span<const float> samples, const TranscriptionOptions& options,
                  const Cancellation* cancellation);

 private:
  struct Attempt {
    std::vector<int32_t> tokens;
    double mean_score = 0;  ///< The log-probability for each token.
    bool repeats = false;
  };

  std::span<const float> logits_after(std::span<const int32_t> tokens);
  std::string detect_language();
  Attempt attempt(std::span<const int32_t> prompt, const TranscriptionOptions& options,
                  double temperature);
  std::optional<Attempt> best_attempt(std::span<const int32_t> prompt,
                                      const TranscriptionOptions& options, bool may_be_no_speech);
  Tensor align(const EncodedSource& source, std::span<const int32_t> tokens, int64_t begin);

  std::shared_ptr<const Decoder> decoder_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  SpeechTokens special_;
  Generator generator_;
  const Cancellation* cancellation_ = nullptr;  // During `read`.
};

}  // namespace ferrule
