/// Ferrule's C++ API for text: a header-only layer over text.h, which documents each call in full.
///
///   const ferrule::Tokenizer tokenizer("SmolLM2-135M-Instruct");
///   const std::vector<int32_t> ids = tokenizer.encode("Hello").ids;
///   const std::string text = tokenizer.decode(ids);
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/ferrule.hpp"
#include "ferrule/text.h"

namespace ferrule {
inline namespace v1 {

namespace client {

inline ferrule_string lend_string(std::string_view text) {
  return {text.empty() ? "" : text.data(), text.size()};
}

/// Calls a function whose last two arguments receive text and its size.
template <typename Function, typename... Args>
std::string sized_text(Function function, Args... args) {
  char* text = nullptr;
  size_t size = 0;
  check(function(args..., &text, &size));
  const Owner<char, ferrule_text_release> owner(text);
  return {text, size};
}

}  // namespace client

struct EncodeOptions {
  std::optional<std::string_view> pair;
  size_t max_length = 0;
  bool omit_special_tokens = false;
};

struct Encoding {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;
};

/// The first three are JSON. An empty string is left out.
struct Chat {
  std::string messages;
  std::string tools;
  std::string variables;
  std::string chat_template;
  bool add_generation_prompt = false;
};

class Tokenizer : public client::Handle<ferrule_tokenizer, ferrule_tokenizer_release> {
 public:
  using Handle::Handle;

  /// From a tokenizer.json, or a folder that has one.
  explicit Tokenizer(const std::string& path)
      : Handle(client::create<ferrule_tokenizer>(ferrule_tokenizer_create, path.c_str())) {}

  size_t size() const { return ferrule_tokenizer_size(get()); }
  size_t max_length() const { return ferrule_tokenizer_max_length(get()); }

  std::optional<std::string_view> token(int32_t id) const {
    const ferrule_string token = ferrule_tokenizer_token(get(), id);
    return token.data == nullptr ? std::nullopt
                                 : std::optional(std::string_view(token.data, token.size));
  }

  std::optional<int32_t> find(std::string_view token) const {
    return if_found(ferrule_tokenizer_find(get(), client::lend_string(token)));
  }

  /// By a name such as "eos_token".
  std::optional<int32_t> special_id(const std::string& name) const {
    return if_found(ferrule_tokenizer_special_id(get(), name.c_str()));
  }

  Encoding encode(std::string_view text, const EncodeOptions& options = {}) const {
    const ferrule_encode_options plain{
        .struct_size = sizeof plain,
        .omit_special_tokens = options.omit_special_tokens,
        .pair = options.pair ? client::lend_string(*options.pair) : ferrule_string{},
        .max_length = options.max_length};
    ferrule_value* ids = nullptr;
    ferrule_value* type_ids = nullptr;
    check(ferrule_tokenizer_encode(get(), client::lend_string(text), &plain, &ids, &type_ids));
    const Value owners[] = {Value(ids), Value(type_ids)};
    return {copy_of(owners[0].data<int32_t>()), copy_of(owners[1].data<int32_t>())};
  }

  std::string decode(client::List<int32_t> ids, bool keep_special_tokens = false) const {
    return client::sized_text(ferrule_tokenizer_decode, get(), ids.data(), ids.size(),
                              keep_special_tokens);
  }

  bool has_chat_template() const { return ferrule_tokenizer_has_chat_template(get()); }

  std::string render_chat(const Chat& chat) const {
    const auto given = [](const std::string& text) {
      return text.empty() ? nullptr : text.c_str();
    };
    const ferrule_chat plain{.struct_size = sizeof plain,
                             .messages = chat.messages.c_str(),
                             .add_generation_prompt = chat.add_generation_prompt,
                             .tools = given(chat.tools),
                             .variables = given(chat.variables),
                             .chat_template = given(chat.chat_template)};
    return client::sized_text(ferrule_tokenizer_render_chat, get(), &plain);
  }

 private:
  static std::optional<int32_t> if_found(int32_t id) {
    return id < 0 ? std::nullopt : std::optional(id);
  }

  static std::vector<int32_t> copy_of(std::span<const int32_t> items) {
    return {items.begin(), items.end()};
  }
};

struct TokenStreamOptions {
  bool keep_special_tokens = false;
  std::vector<std::string> stop_strings;
  std::span<const int32_t> context;
};

/// Decodes tokens one at a time. A piece is valid until the stream next changes.
class TokenStream : public client::Handle<ferrule_token_stream, ferrule_token_stream_release> {
 public:
  using Handle::Handle;

  explicit TokenStream(const Tokenizer& tokenizer, const TokenStreamOptions& options = {})
      : Handle(create(tokenizer, options)) {}

  std::string_view push(int32_t id) {
    ferrule_string piece{};
    check(ferrule_token_stream_push(get(), id, &piece));
    return {piece.data, piece.size};
  }

  std::string_view finish() {
    ferrule_string piece{};
    check(ferrule_token_stream_finish(get(), &piece));
    return {piece.data, piece.size};
  }

  bool stopped() const { return ferrule_token_stream_stopped(get()); }

 private:
  static ferrule_token_stream* create(const Tokenizer& tokenizer,
                                      const TokenStreamOptions& options) {
    std::vector<ferrule_string> stops;
    stops.reserve(options.stop_strings.size());
    for (const std::string& stop : options.stop_strings) {
      stops.push_back(client::lend_string(stop));
    }
    const ferrule_token_stream_options plain{sizeof plain,           options.keep_special_tokens,
                                             stops.data(),           stops.size(),
                                             options.context.data(), options.context.size()};
    return client::create<ferrule_token_stream>(ferrule_token_stream_create, tokenizer.get(),
                                                &plain);
  }
};

}  // namespace v1
}  // namespace ferrule
