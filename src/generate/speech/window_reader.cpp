#include "generate/speech/window_reader.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "audio/silence.h"
#include "generate/speech/token_times.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Text that goes round in a loop compresses far better than speech.
double compression_ratio(const std::string& words) {
  uLongf size = compressBound(words.size());
  std::vector<Bytef> packed(size);
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef*>(words.data()), words.size()) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  return static_cast<double>(words.size()) / static_cast<double>(size);
}

double probability_of(int32_t token, std::span<const float> logits) {
  double odds_against = 0;
  for (const float logit : logits) {
    odds_against += std::exp(logit - logits[token]);
  }
  return 1 / odds_against;
}

}  // namespace

WindowReader::WindowReader(std::shared_ptr<const Decoder> decoder,
                           std::shared_ptr<const Tokenizer> tokenizer)
    : decoder_(std::move(decoder)),
      tokenizer_(std::move(tokenizer)),
      special_(*tokenizer_, decoder_->settings()),
      generator_(decoder_, nullptr) {}

WindowText WindowReader::read(std::span<const float> samples, const TranscriptionOptions& options,
                              const Cancellation* cancellation) {
  cancellation_ = cancellation;
  const EncodedSource source = decoder_->hear(samples, cancellation);
  generator_.listen(source);
  WindowText text{options.language.empty() ? detect_language() : options.language};

  std::vector<int32_t> tokens;
  if (!options.initial_prompt.empty()) {
    tokens.push_back(special_.earlier_text);
    tokens.insert(tokens.end(), options.initial_prompt.begin(), options.initial_prompt.end());
  }
  tokens.push_back(special_.start);
  text.may_be_no_speech =
      options.no_speech_threshold < 1 &&
      probability_of(special_.no_speech, logits_after(tokens)) > options.no_speech_threshold;
  if (!special_.languages.empty()) {
    tokens.push_back(special_.languages.at(text.language));
    tokens.push_back(options.translates ? special_.translate : special_.transcribe);
  }
  if (std::optional<Attempt> best = best_attempt(tokens, options, text.may_be_no_speech)) {
    text.tokens = std::move(best->tokens);
  }
  if (options.word_timestamps != 0 && !text.tokens.empty()) {
    const int64_t prompt_length = std::ssize(tokens);
    tokens.insert(tokens.end(), text.tokens.begin(), text.tokens.end());
    text.ends = token_times(align(source, tokens, prompt_length),
                            ceil_div(std::ssize(samples), MelSpectrogram::kHop) / 2);
  }
  return text;
}

std::span<const float> WindowReader::logits_after(std::span<const int32_t> tokens) {
  generator_.start({&tokens, 1}, {});
  return generator_.logits(cancellation_);
}

std::string WindowReader::detect_language() {
  if (special_.languages.empty()) {
    return "en";
  }
  const std::span<const float> logits = logits_after({&special_.start, 1});
  const auto likelihood = [&](const auto& language) { return logits[language.second]; };
  return std::ranges::max_element(special_.languages, {}, likelihood)->first;
}

WindowReader::Attempt WindowReader::attempt(std::span<const int32_t> prompt,
                                            const TranscriptionOptions& options,
                                            double temperature) {
  SearchOptions search;
  search.do_sample = temperature > 0 ? 1 : 0;
  search.temperature = temperature;
  search.random_seed = options.random_seed;
  search.num_beams = temperature > 0 ? 1 : options.num_beams;
  search.end_tokens = {special_.end};
  search.rules = [this](auto tokens, auto scores) { special_.apply_rules(tokens, scores); };
  generator_.start({&prompt, 1}, search);
  while (!generator_.is_done()) {
    generator_.step(cancellation_);
  }
  const Sequence& sequence = generator_.result(0);
  Attempt result{{sequence.tokens.begin() + sequence.prompt_length, sequence.tokens.end()}};
  // A beam's length penalty has divided its score already.
  result.mean_score = sequence.score / (search.num_beams > 1 ? 1.0 : result.tokens.size() + 1.0);
  std::vector<int32_t> words = result.tokens;
  std::erase_if(words, [&](int32_t token) { return !special_.is_text(token); });
  result.repeats =
      compression_ratio(tokenizer_->decode(words, true)) > options.compression_ratio_threshold;
  return result;
}

/// Tries again, hotter, while the text repeats itself or is unlikely. Nothing means no speech.
std::optional<WindowReader::Attempt> WindowReader::best_attempt(std::span<const int32_t> prompt,
                                                                const TranscriptionOptions& options,
                                                                bool may_be_no_speech) {
  constexpr double kHottest = 1.001;  // With room for the rounding of the steps.
  std::optional<Attempt> best;
  double temperature = options.temperature;
  do {
    Attempt next = attempt(prompt, options, temperature);
    const bool is_unlikely = next.mean_score < options.logprob_threshold;
    if (is_unlikely && may_be_no_speech) {
      return std::nullopt;
    }
    if (!is_unlikely && !next.repeats) {
      return next;
    }
    if (!best ||
        std::tuple(!next.repeats, next.mean_score) > std::tuple(!best->repeats, best->mean_score)) {
      best = std::move(next);
    }
    temperature += options.temperature_step;
  } while (options.temperature_step > 0 && temperature < kHottest);
  return best;
}

/// The cache has all or most of the tokens already, and with them their queries.
Tensor WindowReader::align(const EncodedSource& source, std::span<const int32_t> tokens,
                           int64_t begin) {
  std::optional<Generator> on_cpu;
  if (!decoder_->report().in_place) {
    const std::shared_ptr<const Decoder> decoder = decoder_->on_cpu();
    if (!decoder->report().in_place) {
      refuse("words cannot be timed, since the decoder's attention was not found: {}",
             decoder->report().why_not_in_place);
    }
    on_cpu.emplace(decoder, nullptr).listen(source);
  }
  Generator& generator = on_cpu ? *on_cpu : generator_;
  generator.start({&tokens, 1}, {});
  return generator.alignment(begin, cancellation_);
}

}  // namespace ferrule
