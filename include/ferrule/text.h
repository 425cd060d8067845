/* Ferrule's C API for text: tokenizers, streams of decoded text, and chat templates.
 *
 * The rules at the top of ferrule.h hold here too. Text may hold zeros, so it travels with its
 * size. Input that is not UTF-8 is read with U+FFFD in place of the bad bytes, and output is always
 * UTF-8. Any number of threads may use a tokenizer at once.
 */
#ifndef FERRULE_TEXT_H
#define FERRULE_TEXT_H

#include "ferrule/ferrule.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tokenizers ------------------------------------------------------------------------------ */

typedef struct ferrule_tokenizer ferrule_tokenizer;

/** Reads a Hugging Face tokenizer.json, or the one in a folder. The tokenizer_config.json,
 * special_tokens_map.json, chat_template.jinja and chat_template.json beside it are read too. */
FERRULE_API ferrule_status* ferrule_tokenizer_create(const char* path,
                                                     ferrule_tokenizer** tokenizer);
FERRULE_API void ferrule_tokenizer_release(ferrule_tokenizer* tokenizer);

/** One more than the highest id. */
FERRULE_API size_t ferrule_tokenizer_size(const ferrule_tokenizer* tokenizer);

/** The most tokens that the model takes, or 0 if the files do not say. */
FERRULE_API size_t ferrule_tokenizer_max_length(const ferrule_tokenizer* tokenizer);

/** A token as the vocabulary spells it, such as "##ing". Its data is NULL if there is none. */
FERRULE_API ferrule_string ferrule_tokenizer_token(const ferrule_tokenizer* tokenizer, int32_t id);

/** The id of a token, or -1. */
FERRULE_API int32_t ferrule_tokenizer_find(const ferrule_tokenizer* tokenizer,
                                           ferrule_string token);

/** The id of the token that the files call `name`, such as "eos_token" or "pad_token", or -1. */
FERRULE_API int32_t ferrule_tokenizer_special_id(const ferrule_tokenizer* tokenizer,
                                                 const char* name);

/** Zero in any field after the first means the default. Fields are only ever added at the end. */
typedef struct ferrule_encode_options {
  size_t struct_size;       /**< sizeof(ferrule_encode_options) */
  bool omit_special_tokens; /**< Adds nothing around the text. A rendered chat has that already. */
  ferrule_string pair; /**< Unless its data is NULL, a second text, for models that take two. */
  size_t max_length;   /**< Cuts off the ends of the texts, the longer one's first, to fit. */
} ferrule_encode_options;

/** Gives two int32 tensors of rank 1: the ids, and unless `type_ids` is NULL the segment of each.
 * `options` may be NULL. The padding and truncation that the file asks for are not applied. */
FERRULE_API ferrule_status* ferrule_tokenizer_encode(const ferrule_tokenizer* tokenizer,
                                                     ferrule_string text,
                                                     const ferrule_encode_options* options,
                                                     ferrule_value** ids, ferrule_value** type_ids);

/** Gives text for ferrule_text_release, and unless `size` is NULL its size. An id that is past the
 * vocabulary is skipped. */
FERRULE_API ferrule_status* ferrule_tokenizer_decode(const ferrule_tokenizer* tokenizer,
                                                     const int32_t* ids, size_t count,
                                                     bool keep_special_tokens, char** text,
                                                     size_t* size);

/* ---- Streams --------------------------------------------------------------------------------- */

/** Decodes tokens one at a time. Each piece is whole UTF-8, and together they are what
 * ferrule_tokenizer_decode gives, up to a stop string. */
typedef struct ferrule_token_stream ferrule_token_stream;

/** Zero in any field after the first means the default. Fields are only ever added at the end. */
typedef struct ferrule_token_stream_options {
  size_t struct_size; /**< sizeof(ferrule_token_stream_options) */
  bool keep_special_tokens;
  const ferrule_string* stop_strings; /**< The text ends before the first of these to occur. */
  size_t stop_string_count;
  /** The tokens that came before, such as a prompt. Their text is not given out, but the first
   * word keeps the space that parts it from them. */
  const int32_t* context;
  size_t context_count;
} ferrule_token_stream_options;

/** `options` may be NULL. */
FERRULE_API ferrule_status* ferrule_token_stream_create(const ferrule_tokenizer* tokenizer,
                                                        const ferrule_token_stream_options* options,
                                                        ferrule_token_stream** stream);
FERRULE_API void ferrule_token_stream_release(ferrule_token_stream* stream);

/** Gives the text that one more token settles, which may be none. It ends in a zero, and is valid
 * until the next call that changes the stream. */
FERRULE_API ferrule_status* ferrule_token_stream_push(ferrule_token_stream* stream, int32_t id,
                                                      ferrule_string* text);

/** Gives the text that was held back, in the same way. The stream then takes no more tokens. */
FERRULE_API ferrule_status* ferrule_token_stream_finish(ferrule_token_stream* stream,
                                                        ferrule_string* text);

/** Whether a stop string has occurred. */
FERRULE_API bool ferrule_token_stream_stopped(const ferrule_token_stream* stream);

/* ---- Chat templates -------------------------------------------------------------------------- */

/** A conversation. Only `messages` is required. Fields are only ever added at the end. */
typedef struct ferrule_chat {
  size_t struct_size;         /**< sizeof(ferrule_chat) */
  const char* messages;       /**< JSON: [{"role": "user", "content": "Hello"}] */
  bool add_generation_prompt; /**< Ends with the opening of the assistant's turn. */
  const char* tools;          /**< JSON: an array of the tools' schemas. */
  const char* variables;      /**< JSON: more for the template, as {"enable_thinking": false}. */
  const char* chat_template;  /**< Jinja to use in place of the tokenizer's own. */
} ferrule_chat;

FERRULE_API bool ferrule_tokenizer_has_chat_template(const ferrule_tokenizer* tokenizer);

/** Renders a conversation as `transformers` does. Gives text as ferrule_tokenizer_decode does. */
FERRULE_API ferrule_status* ferrule_tokenizer_render_chat(const ferrule_tokenizer* tokenizer,
                                                          const ferrule_chat* chat, char** text,
                                                          size_t* size);

#ifdef __cplusplus
}
#endif

#endif /* FERRULE_TEXT_H */
