#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generate/speech/segments.h"
#include "generate/speech/window_reader.h"

namespace ferrule {

/// Turns one recording into segments of text, a window at a time, as its samples arrive. It holds
/// only those that it has not got past. One thread at a time may use it.
class Transcriber {
 public:
  /// Throws unless the model takes speech.
  Transcriber(const std::shared_ptr<const Decoder>& decoder,
              const std::shared_ptr<const Tokenizer>& tokenizer);

  /// Options count from the next window on.
  void set(std::string_view name, double value) { options_.set(name, value); }
  void set(std::string_view name, std::string_view value);

  /// Throws, and takes none, if one is far out of range.
  void add(std::span<const float> samples);

  /// There are no more samples.
  void finish() { is_finished_ = true; }

  /// Nothing if that needs more samples, or the recording is over. A call that fails or is
  /// cancelled can be made again.
  std::optional<SpokenSegment> next(const Cancellation* cancellation);

  /// Empty until it is set, or there is a segment. It is detected anew until a window surely has
  /// speech.
  const std::string& language() const { return language_; }

  /// How far into the recording it has got.
  int64_t samples_done() const { return samples_done_; }

 private:
  void set_language(std::string_view code);
  void set_initial_prompt(std::string_view words);
  /// Returns how many ticks it has dealt with.
  int64_t read_window(std::span<const float> samples, const Cancellation* cancellation);
  void keep(SpokenSegment segment, const Silences* silences);

  std::shared_ptr<const Tokenizer> tokenizer_;
  const DecoderSettings& settings_;
  WindowReader reader_;
  TranscriptionOptions options_;
  std::string language_;
  std::vector<float> samples_;
  size_t passed_ = 0;  // How many of those are done with.
  int64_t samples_done_ = 0;
  bool is_finished_ = false;
  std::deque<SpokenSegment> ready_;
  int64_t last_word_end_ = 0;
};

}  // namespace ferrule
