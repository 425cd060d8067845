#include "generate/speech/speech_tokens.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/ascii.h"

namespace ferrule {
namespace {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();

/// The vocabulary of the models of English alone is smaller.
constexpr int64_t kLeastMultilingualVocabulary = 51865;

int32_t special_token(const Tokenizer& tokenizer, std::string_view name, int64_t vocabulary) {
  const TokenId id = tokenizer.find(text("<|{}|>", name));
  if (id <= 0 || id + 1 >= vocabulary) {
    fail(ErrorCode::kInvalidFile, "the tokenizer is not this model's: it has no <|{}|> for it",
         name);
  }
  return id;
}

/// What begins a note on the sound, such as "[music]", or a speaker's name, and is not speech.
std::vector<int32_t> annotation_tokens(const Tokenizer& tokenizer) {
  constexpr std::string_view kMarks =
      R"marks(" # ( ) * + / : ; < = > @ [ \ ] ^ _ ` { | } ~ 「 」 『 』 << >> <<< >>> -- --- -( -[ )marks"
      R"marks((' (" (( )) ((( ))) [[ ]] {{ }} ♪♪ ♪♪♪)marks";
  constexpr std::string_view kNotes = "♩ ♪ ♫ ♬ ♭ ♮ ♯";
  std::vector<int32_t> tokens;
  const auto add = [&](const std::string& spelling, bool only_if_whole) {
    const std::vector<TokenId> ids = tokenizer.encode(spelling, {.adds_special_tokens = false}).ids;
    if (ids.size() == 1 || (!ids.empty() && !only_if_whole)) {
      tokens.push_back(ids[0]);
    }
  };
  for (const std::string_view list : {kMarks, kNotes}) {
    for (const std::string_view mark : split(list, " ")) {
      add(std::string(mark), list == kMarks);
      add(text(" {}", mark), list == kMarks);
    }
  }
  add(" -", true);
  add(" '", true);
  return tokens;
}

void forbid(std::span<float> scores, int64_t begin, int64_t end) {
  std::fill(scores.begin() + std::min(begin, std::ssize(scores)),
            scores.begin() + std::min(end, std::ssize(scores)), kForbidden);
}

/// The logarithm of the sum of the probabilities that these are the logarithms of.
float total_score(std::span<const float> scores) {
  const float best = std::ranges::max(scores);
  float sum = 0;
  for (const float score : scores) {
    sum += score > kForbidden ? std::exp(score - best) : 0;
  }
  return best + std::log(sum);
}

}  // namespace

SpeechTokens::SpeechTokens(const Tokenizer& tokenizer, const DecoderSettings& settings)
    : end(special_token(tokenizer, "endoftext", settings.vocabulary)),
      start(special_token(tokenizer, "startoftranscript", settings.vocabulary)),
      translate(special_token(tokenizer, "translate", settings.vocabulary)),
      transcribe(special_token(tokenizer, "transcribe", settings.vocabulary)),
      earlier_text(special_token(tokenizer, "startofprev", settings.vocabulary)),
      no_speech(special_token(tokenizer, "notimestamps", settings.vocabulary) - 1),
      first_time(no_speech + 2),
      latest_first_time(settings.speech->latest_first_time) {
  const SpeechSettings& speech = *settings.speech;
  if (speech.is_multilingual.value_or(settings.vocabulary >= kLeastMultilingualVocabulary)) {
    for (int32_t id = start + 1; id < translate; ++id) {
      if (const std::string_view name = tokenizer.token(id).value_or(""); name.size() > 4) {
        languages.emplace(name.substr(2, name.size() - 4), id);
      }
    }
  }
  if (speech.suppressed_tokens) {
    suppressed = *speech.suppressed_tokens;
  } else {
    suppressed = annotation_tokens(tokenizer);
    suppressed.insert(suppressed.end(),
                      {start, translate, transcribe, earlier_text - 1, earlier_text, no_speech});
  }
  suppressed.push_back(first_time - 1);
}

void SpeechTokens::apply_rules(std::span<const int32_t> tokens, std::span<float> scores) const {
  const int64_t all = std::ssize(scores);
  for (const int32_t token : suppressed) {
    forbid(scores, token, int64_t{token} + 1);
  }
  if (tokens.empty()) {
    forbid(scores, 0, first_time);
    return forbid(scores, first_time + latest_first_time + 1, all);
  }
  const bool follows_time = is_time(tokens.back());
  const bool ends_segment =
      follows_time && tokens.size() > 1 && !is_time(tokens[tokens.size() - 2]);
  if (ends_segment) {
    forbid(scores, 0, end);
  } else if (follows_time) {
    return forbid(scores, first_time, all);
  }
  // A segment may begin when the last one ended, but must itself last a while.
  forbid(scores, first_time, std::ranges::max(tokens) + (ends_segment ? 0 : 1));

  const float any_time = total_score(scores.subspan(first_time));
  if (std::ranges::all_of(scores.first(first_time),
                          [=](float score) { return score < any_time; })) {
    forbid(scores, 0, first_time);
  }
}

}  // namespace ferrule
