/// Ferrule's C++ API for speech: a header-only layer over speech.h, which documents each call.
///
///   ferrule::Transcriber transcriber(model, tokenizer);
///   transcriber.add(samples);
///   transcriber.finish();
///   while (const auto segment = transcriber.next()) {
///     std::cout << segment->text;
///   }
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/generate.hpp"
#include "ferrule/speech.h"

namespace ferrule {
inline namespace v1 {

struct Word {
  double start;
  double end;
  std::string text;
};

struct Segment {
  double start;
  double end;
  std::string text;
  std::vector<int32_t> tokens;
  std::vector<Word> words;
};

class Transcriber : public client::Handle<ferrule_transcriber, ferrule_transcriber_release> {
 public:
  using Handle::Handle;

  Transcriber(const LanguageModel& model, const Tokenizer& tokenizer)
      : Handle(client::create<ferrule_transcriber>(ferrule_transcriber_create, model.get(),
                                                   tokenizer.get())) {}

  Transcriber& set(const std::string& name, double value) {
    check(ferrule_transcriber_set(get(), name.c_str(), value));
    return *this;
  }

  Transcriber& set_text(const std::string& name, std::string_view value) {
    check(ferrule_transcriber_set_text(get(), name.c_str(), client::lend_string(value)));
    return *this;
  }

  void add(std::span<const float> samples) {
    check(ferrule_transcriber_add(get(), samples.data(), samples.size()));
  }

  void finish() { ferrule_transcriber_finish(get()); }

  std::optional<Segment> next(const RunOptions* options = nullptr) {
    const auto* plain = client::create<const ferrule_segment>(
        ferrule_transcriber_next, get(), options != nullptr ? options->get() : nullptr);
    if (plain == nullptr) {
      return std::nullopt;
    }
    Segment segment{plain->start,
                    plain->end,
                    {plain->text.data, plain->text.size},
                    {plain->tokens.ids, plain->tokens.ids + plain->tokens.count},
                    {}};
    for (const ferrule_word& word : std::span(plain->words, plain->word_count)) {
      segment.words.push_back({word.start, word.end, {word.text.data, word.text.size}});
    }
    return segment;
  }

  std::string language() const { return ferrule_transcriber_language(get()); }
  double seconds_done() const { return ferrule_transcriber_seconds_done(get()); }
};

}  // namespace v1
}  // namespace ferrule
