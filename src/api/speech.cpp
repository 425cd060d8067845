#include "ferrule/speech.h"

#include <utility>

#include "api/boundary.h"
#include "api/generate.h"
#include "api/run_options.h"
#include "api/text.h"
#include "generate/speech/transcriber.h"

using namespace ferrule;

struct ferrule_transcriber {
  Transcriber transcriber;
  SpokenSegment last;
  std::vector<ferrule_word> words;
  ferrule_segment segment{};
};

namespace {

double seconds_of(int64_t ticks) {
  return static_cast<double>(ticks) / kTicksInSecond;
}

const ferrule_segment* hand_out(ferrule_transcriber& handle, SpokenSegment segment) {
  const SpokenSegment& kept = handle.last = std::move(segment);
  handle.words.clear();
  for (const SpokenWord& word : kept.words) {
    handle.words.push_back({seconds_of(word.time.begin),
                            seconds_of(word.time.end),
                            {word.text.c_str(), word.text.size()}});
  }
  handle.segment = {.start = seconds_of(kept.time.begin),
                    .end = seconds_of(kept.time.end),
                    .text = {kept.text.c_str(), kept.text.size()},
                    .tokens = {kept.tokens.data(), kept.tokens.size()},
                    .words = handle.words.data(),
                    .word_count = handle.words.size()};
  return &handle.segment;
}

}  // namespace

static_assert(FERRULE_SAMPLE_RATE == kSampleRate);

ferrule_status* ferrule_transcriber_create(const ferrule_language_model* model,
                                           const ferrule_tokenizer* tokenizer,
                                           ferrule_transcriber** transcriber) {
  return guarded([&] {
    ferrule_transcriber*& result = required(transcriber, "transcriber");
    result = new ferrule_transcriber{
        {required(model, "model").decoder, required(tokenizer, "tokenizer").tokenizer}};
  });
}

void ferrule_transcriber_release(ferrule_transcriber* transcriber) {
  delete transcriber;
}

ferrule_status* ferrule_transcriber_set(ferrule_transcriber* transcriber, const char* name,
                                        double value) {
  return guarded([&] {
    required(transcriber, "transcriber").transcriber.set(required_text(name, "name"), value);
  });
}

ferrule_status* ferrule_transcriber_set_text(ferrule_transcriber* transcriber, const char* name,
                                             ferrule_string value) {
  return guarded([&] {
    required(transcriber, "transcriber")
        .transcriber.set(required_text(name, "name"), required_view(value, "value"));
  });
}

ferrule_status* ferrule_transcriber_add(ferrule_transcriber* transcriber, const float* samples,
                                        size_t count) {
  return guarded([&] {
    required(transcriber, "transcriber").transcriber.add(required_array(samples, count, "samples"));
  });
}

void ferrule_transcriber_finish(ferrule_transcriber* transcriber) {
  transcriber->transcriber.finish();
}

ferrule_status* ferrule_transcriber_next(ferrule_transcriber* transcriber,
                                         const ferrule_run_options* options,
                                         const ferrule_segment** segment) {
  return with_cancellation(options, [&](const Cancellation* stop) {
    const ferrule_segment*& result = required(segment, "segment") = nullptr;
    ferrule_transcriber& handle = required(transcriber, "transcriber");
    if (std::optional<SpokenSegment> next = handle.transcriber.next(stop)) {
      result = hand_out(handle, std::move(*next));
    }
  });
}

const char* ferrule_transcriber_language(const ferrule_transcriber* transcriber) {
  return transcriber->transcriber.language().c_str();
}

double ferrule_transcriber_seconds_done(const ferrule_transcriber* transcriber) {
  return static_cast<double>(transcriber->transcriber.samples_done()) / kSampleRate;
}
