/* Ferrule's C API for generating text with language models. The rules at the top of ferrule.h hold
 * here too, and docs/generation.md is the guide.
 *
 *   check(ferrule_generator_start(generator, search, &prompt, 1));
 *   while (!ferrule_generator_is_done(generator)) check(ferrule_generator_step(generator, NULL));
 *   check(ferrule_generator_result(generator, 0, &sequence));
 */
#ifndef FERRULE_GENERATE_H
#define FERRULE_GENERATE_H

#include "ferrule/ferrule.h"
#include "ferrule/text.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Language models ------------------------------------------------------------------------- */

/** It does not change, and any number of generators may use it at once. */
typedef struct ferrule_language_model ferrule_language_model;

/** Zero in any field after the first means the default. Fields are only ever added at the end. */
typedef struct ferrule_language_model_options {
  size_t struct_size;  /**< sizeof(ferrule_language_model_options) */
  const char* variant; /**< Such as "q4", or a file's path. Default: the one for the device. */
  const char* weights; /**< "int8" or "int4" quantises a float model as it loads. */
  const ferrule_session_options* session;
  /** JSON in the form of genai_config.json, each laid over the folder's own settings. */
  const char* const* overlays;
  size_t overlay_count;
} ferrule_language_model_options;

/** `path` is a folder from onnxruntime-genai's builder, Optimum or transformers.js, or an ONNX file
 * in one. `options` may be NULL. */
FERRULE_API ferrule_status* ferrule_language_model_create(
    ferrule_env* env, const char* path, const ferrule_language_model_options* options,
    ferrule_language_model** model);
FERRULE_API void ferrule_language_model_release(ferrule_language_model* model);

/** {"type", "vocabulary", "context_length", "has_encoder", "takes_speech", "begin_token",
 * "pad_token", "end_tokens", "folder", "variant", "variant_reason", "files", "device", "in_place",
 * "why_not_in_place"}
 *
 * `folder` is the one that holds its tokenizer. A token that the model does not name is null. */
FERRULE_API const char* ferrule_language_model_json(const ferrule_language_model* model);

/** Which of a repository's `files` a model with these options would load, so that a download can
 * fetch just those: {"variant", "reason", "graph", "files"}, for ferrule_text_release. Errors call
 * the repository `subject`. */
FERRULE_API ferrule_status* ferrule_choose_variant(const char* const* files, size_t file_count,
                                                   const ferrule_language_model_options* options,
                                                   const char* subject, char** json);

/* ---- Searches -------------------------------------------------------------------------------- */

/** How tokens are chosen, and when that ends. */
typedef struct ferrule_search ferrule_search;

/** With the model's own settings. */
FERRULE_API ferrule_status* ferrule_search_create(const ferrule_language_model* model,
                                                  ferrule_search** search);
FERRULE_API void ferrule_search_release(ferrule_search* search);

/** By the names of `transformers`, such as "max_new_tokens", "temperature" or "num_beams". A switch
 * is 0 or 1. */
FERRULE_API ferrule_status* ferrule_search_set(ferrule_search* search, const char* name,
                                               double value);

typedef struct ferrule_tokens {
  const int32_t* ids;
  size_t count;
} ferrule_tokens;

/** Replaces the tokens that end a sequence. There may be none. */
FERRULE_API ferrule_status* ferrule_search_set_end_tokens(ferrule_search* search,
                                                          ferrule_tokens tokens);

/** A sequence ends where its new text has this string, no part of which is given out. */
FERRULE_API ferrule_status* ferrule_search_add_stop_string(ferrule_search* search,
                                                           ferrule_string text);

/** All the numbers as a JSON object, for ferrule_text_release. -1 is unset. */
FERRULE_API ferrule_status* ferrule_search_describe(const ferrule_search* search, char** json);

/* ---- Generators ------------------------------------------------------------------------------ */

/** A batch of sequences, and what the model remembers of them. One thread at a time may use it. A
 * call that fails or is cancelled can be made again. */
typedef struct ferrule_generator ferrule_generator;

/** `tokenizer` may be NULL. Then sequences have no text, and there can be no stop strings. */
FERRULE_API ferrule_status* ferrule_generator_create(const ferrule_language_model* model,
                                                     const ferrule_tokenizer* tokenizer,
                                                     ferrule_generator** generator);
FERRULE_API void ferrule_generator_release(ferrule_generator* generator);

/** Begins anew, with prompts of any lengths, or with none until ferrule_generator_append. The model
 * does not read again what a prompt has in common with an earlier sequence, so a conversation can
 * be given whole at each turn. `search` may be NULL for the model's own. If the model has an
 * encoder, the prompts go to that, and each sequence begins as the decoder's start token. */
FERRULE_API ferrule_status* ferrule_generator_start(ferrule_generator* generator,
                                                    const ferrule_search* search,
                                                    const ferrule_tokens* prompts, size_t count);

/** These two make new prompts of the sequences: with more tokens for each, or with no more than
 * their first `length`. Neither can follow a step with beams or several sequences for a prompt,
 * except to rewind to 0. */
FERRULE_API ferrule_status* ferrule_generator_append(ferrule_generator* generator,
                                                     const ferrule_tokens* more, size_t count);
FERRULE_API ferrule_status* ferrule_generator_rewind(ferrule_generator* generator, size_t length);

/* The model runs in the next three, which `options`, unless it is NULL, can cancel or time out. */

/** Has the model read the prompts now, and not in the first step. */
FERRULE_API ferrule_status* ferrule_generator_read(ferrule_generator* generator,
                                                   const ferrule_run_options* options);

/** Gives each sequence that has not ended one more token. */
FERRULE_API ferrule_status* ferrule_generator_step(ferrule_generator* generator,
                                                   const ferrule_run_options* options);

/** The logits for the next step, as [rows, vocabulary], with a row for each beam or sequence. That
 * step heeds any changes to them. They are valid until it, or until the prompts change. */
FERRULE_API ferrule_status* ferrule_generator_logits(ferrule_generator* generator,
                                                     const ferrule_run_options* options,
                                                     float** logits, size_t* rows,
                                                     size_t* vocabulary);

FERRULE_API bool ferrule_generator_is_done(const ferrule_generator* generator);

/** How many tokens the model has been run on. */
FERRULE_API size_t ferrule_generator_tokens_run(const ferrule_generator* generator);

typedef enum ferrule_ending {
  FERRULE_NOT_ENDED = 0,
  FERRULE_ENDED_BY_TOKEN = 1,
  FERRULE_ENDED_BY_STOP_STRING = 2,
  FERRULE_ENDED_BY_LENGTH = 3 /**< That which was asked for, or else the model's context. */
} ferrule_ending;

/** Fields are only ever added at the end. */
typedef struct ferrule_generated_sequence {
  ferrule_tokens tokens; /**< The prompt and what follows it, without an end token. */
  size_t prompt_length;
  int32_t last_token; /**< The last that it took, be that an end token. */
  ferrule_ending ending;
  float score; /**< In a beam search: its log-probability, with the length penalty once it ends. */
  /** Of what follows the prompt, in whole characters. Without beams it only ever grows. */
  ferrule_string text;
} ferrule_generated_sequence;

/** "num_return_sequences" for each prompt. A beam search's are settled only once it is done. */
FERRULE_API size_t ferrule_generator_result_count(const ferrule_generator* generator);

/** The result is valid until the generator is next used. */
FERRULE_API ferrule_status* ferrule_generator_result(ferrule_generator* generator, size_t index,
                                                     const ferrule_generated_sequence** sequence);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_GENERATE_H */
