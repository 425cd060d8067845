#include "generate/speech/transcriber.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/ascii.h"
#include "support/integers.h"

namespace ferrule {
namespace {

const DecoderSettings& settings_for_speech(const Decoder& decoder) {
  require(decoder.settings().speech.has_value(),
          "only Whisper can transcribe, and the model in \"{}\" is of the type \"{}\"",
          decoder.folder(), decoder.settings().type);
  return decoder.settings();
}

}  // namespace

Transcriber::Transcriber(const std::shared_ptr<const Decoder>& decoder,
                         const std::shared_ptr<const Tokenizer>& tokenizer)
    : tokenizer_(tokenizer),
      settings_(settings_for_speech(*decoder)),
      reader_(decoder, tokenizer) {}

void Transcriber::set(std::string_view name, std::string_view value) {
  if (name == "language") {
    return set_language(value);
  }
  if (name == "initial_prompt") {
    return set_initial_prompt(value);
  }
  require(name == "task",
          "there is no option \"{}\" that takes a text: they are language, task, initial_prompt",
          name);
  const bool translates = equal_ignoring_case(value, "translate");
  require(translates || equal_ignoring_case(value, "transcribe"),
          "task is \"{}\", but the choices are \"transcribe\" and \"translate\"", value);
  require(!translates || !reader_.special().languages.empty(),
          "the model knows only English, and cannot translate");
  options_.translates = translates;
}

void Transcriber::set_language(std::string_view code) {
  // A region, as in "pt-BR", makes no difference to the model.
  std::string language = lower_case(split(trimmed(code), "-_")[0]);
  const std::map<std::string, int32_t>& known = reader_.special().languages;
  if (language == "auto") {
    language.clear();
  }
  if (!language.empty() && !(known.empty() ? language == "en" : known.contains(language))) {
    std::string codes = known.empty() ? " en" : "";
    for (const auto& [one, token] : known) {
      codes += " " + one;
    }
    fail(ErrorCode::kInvalidArgument, "the model has no language \"{}\". Its codes are:{}", code,
         codes);
  }
  options_.language = language_ = language;
}

void Transcriber::set_initial_prompt(std::string_view words) {
  std::vector<int32_t> tokens;
  if (!trimmed(words).empty()) {
    tokens = tokenizer_->encode(text(" {}", trimmed(words)), {.adds_special_tokens = false}).ids;
  }
  for (const int32_t token : tokens) {
    require(reader_.special().is_text(token), "the initial prompt holds the special token {}",
            tokenizer_->token(token).value_or(""));
  }
  // The rest of the context is for the transcript.
  const int64_t excess =
      std::ssize(tokens) - std::max<int64_t>(settings_.context_length / 2 - 1, 0);
  options_.initial_prompt.assign(tokens.begin() + std::max<int64_t>(excess, 0), tokens.end());
}

void Transcriber::add(std::span<const float> samples) {
  require(!is_finished_, "samples cannot be added to a recording that is finished");
  // Decoders and resamplers overshoot a little, but integers that were not scaled do so by far.
  constexpr float kLoudest = 100;
  const auto bad =
      std::ranges::find_if(samples, [](float one) { return !(std::abs(one) < kLoudest); });
  if (bad != samples.end()) {
    const int64_t place = samples_done_ + (samples_.size() - passed_) + (bad - samples.begin());
    fail(ErrorCode::kInvalidArgument, "the sample at {:.2f} s is {}, but samples go from -1 to 1",
         static_cast<double>(place) / kSampleRate, *bad);
  }
  samples_.erase(samples_.begin(), samples_.begin() + std::exchange(passed_, 0));
  samples_.insert(samples_.end(), samples.begin(), samples.end());
}

std::optional<SpokenSegment> Transcriber::next(const Cancellation* cancellation) {
  const size_t window = settings_.speech->source_length * kTickSamples;
  while (ready_.empty()) {
    const std::span<const float> rest = std::span(samples_).subspan(passed_);
    if (rest.empty() || (rest.size() < window && !is_finished_)) {
      return std::nullopt;
    }
    const int64_t ticks = read_window(rest.first(std::min(window, rest.size())), cancellation);
    const size_t step = std::min<size_t>(ticks * kTickSamples, rest.size());
    passed_ += step;
    samples_done_ += static_cast<int64_t>(step);
  }
  SpokenSegment segment = std::move(ready_.front());
  ready_.pop_front();
  return segment;
}

int64_t Transcriber::read_window(std::span<const float> samples, const Cancellation* cancellation) {
  const int64_t ticks = ceil_div(std::ssize(samples), kTickSamples);
  const Silences silences(samples);
  const bool heeds_silence = options_.no_speech_threshold < 1;
  if (heeds_silence) {
    // Whisper makes words up for silence, and cannot begin a window's text after a long one.
    if (silences.cover({0, ticks})) {
      return ticks;
    }
    if (const int64_t first = silences.trim({0, ticks}).begin; first > 0) {
      return first;
    }
    // It also stretches a segment over a pause, or misses what follows one.
    if (const std::optional<int64_t> pause = silences.first_pause()) {
      return read_window(samples.first(*pause * kTickSamples), cancellation);
    }
  }
  const WindowText text = reader_.read(samples, options_, cancellation);
  WindowSegments cut = cut_segments(reader_.special(), text.tokens, text.ends, ticks);
  for (SpokenSegment& segment : cut.segments) {
    spell_out(tokenizer_, text.language, segment);
    const bool is_made_up =
        segment.time.begin >= ticks || (heeds_silence && silences.cover(segment.time));
    if (!is_made_up && !trimmed(segment.text).empty()) {
      language_ = text.language;
      options_.language = text.may_be_no_speech ? options_.language : language_;
      keep(std::move(segment), heeds_silence ? &silences : nullptr);
    }
  }
  return std::max<int64_t>(cut.ticks, 1);
}

/// Moves its times from the window's to the recording's.
void Transcriber::keep(SpokenSegment segment, const Silences* silences) {
  const int64_t offset = samples_done_ / kTickSamples;
  const auto placed = [&](TimeSpan time) {
    time = silences != nullptr ? silences->trim(time) : time;
    return TimeSpan{offset + time.begin, offset + time.end};
  };
  segment.time = placed(segment.time);
  for (SpokenWord& word : segment.words) {
    word.time = placed(word.time);
    word.time.begin = std::max(word.time.begin, last_word_end_);
    last_word_end_ = word.time.end = std::max(word.time.end, word.time.begin);
  }
  ready_.push_back(std::move(segment));
}

}  // namespace ferrule
