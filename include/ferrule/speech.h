/* Ferrule's C API for transcribing speech with Whisper. The rules at the top of ferrule.h hold here
 * too, and docs/speech.md is the guide.
 *
 *   ferrule_transcriber_add(transcriber, samples, count);
 *   ferrule_transcriber_finish(transcriber);
 *   while (!(status = ferrule_transcriber_next(transcriber, NULL, &segment)) && segment) {
 *     fwrite(segment->text.data, 1, segment->text.size, stdout);
 *   }
 */
#ifndef FERRULE_SPEECH_H
#define FERRULE_SPEECH_H

#include "ferrule/generate.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Samples are of one channel, from -1 to 1, and this many make a second. */
enum { FERRULE_SAMPLE_RATE = 16000 };

/** Turns one recording into text as its samples arrive, and holds only those that it has not got
 * past. One thread at a time may use it. */
typedef struct ferrule_transcriber ferrule_transcriber;

FERRULE_API ferrule_status* ferrule_transcriber_create(const ferrule_language_model* model,
                                                       const ferrule_tokenizer* tokenizer,
                                                       ferrule_transcriber** transcriber);
FERRULE_API void ferrule_transcriber_release(ferrule_transcriber* transcriber);

/** Such as "num_beams" or "word_timestamps". A switch is 0 or 1. */
FERRULE_API ferrule_status* ferrule_transcriber_set(ferrule_transcriber* transcriber,
                                                    const char* name, double value);

/** "language", "task" or "initial_prompt". */
FERRULE_API ferrule_status* ferrule_transcriber_set_text(ferrule_transcriber* transcriber,
                                                         const char* name, ferrule_string value);

/** Copies the next samples. The model does not run yet. */
FERRULE_API ferrule_status* ferrule_transcriber_add(ferrule_transcriber* transcriber,
                                                    const float* samples, size_t count);

/** Says that there are no more. */
FERRULE_API void ferrule_transcriber_finish(ferrule_transcriber* transcriber);

/** Times are in seconds from the start of the recording. */
typedef struct ferrule_word {
  double start;
  double end;
  ferrule_string text; /**< With its punctuation, and the space before it. */
} ferrule_word;

/** Fields are only ever added at the end. */
typedef struct ferrule_segment {
  double start;
  double end;
  ferrule_string text;   /**< With the space before it, so that the texts can simply be joined. */
  ferrule_tokens tokens; /**< Of the text. */
  const ferrule_word* words; /**< None without "word_timestamps". */
  size_t word_count;
} ferrule_segment;

/** Runs the model until there is another segment, which is valid until the next call. It is NULL if
 * that needs more samples, or if the recording is finished and has no more. `options`, unless it is
 * NULL, can cancel the call or time it out, and the call can then be made again. */
FERRULE_API ferrule_status* ferrule_transcriber_next(ferrule_transcriber* transcriber,
                                                     const ferrule_run_options* options,
                                                     const ferrule_segment** segment);

/** A code such as "en". It is empty until it has been set, or speech has been found. It is valid
 * until the transcriber is next used. */
FERRULE_API const char* ferrule_transcriber_language(const ferrule_transcriber* transcriber);

/** How far into the recording it has got. */
FERRULE_API double ferrule_transcriber_seconds_done(const ferrule_transcriber* transcriber);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_SPEECH_H */
