#include "api/text.h"

#include "api/boundary.h"
#include "api/sized_struct.h"
#include "text/chat.h"
#include "text/token_stream.h"

using namespace ferrule;

struct ferrule_token_stream {
  TokenStream stream;
  /// What the last call gave out.
  std::string piece;
};

namespace {

const Tokenizer& tokenizer_of(const ferrule_tokenizer* handle) {
  return *required(handle, "tokenizer").tokenizer;
}

std::unique_ptr<ferrule_value> int32_vector(const std::vector<int32_t>& items) {
  return std::make_unique<ferrule_value>(ferrule_value{Tensor::list<int32_t>(items)});
}

ferrule_status* give_sized_text(char** text, size_t* size, FunctionRef<std::string()> make) {
  return guarded([&] {
    char*& result = required(text, "text");
    const std::string made = make();
    result = give_text(made);
    if (size != nullptr) {
      *size = made.size();
    }
  });
}

ferrule_status* give_piece(ferrule_token_stream* handle, ferrule_string* text,
                           FunctionRef<std::string(TokenStream&)> make) {
  return guarded([&] {
    ferrule_string& result = required(text, "text");
    ferrule_token_stream& stream = required(handle, "stream");
    stream.piece = make(stream.stream);
    result = {stream.piece.c_str(), stream.piece.size()};
  });
}

std::optional<std::string_view> if_given(const char* text) {
  return text != nullptr ? std::optional<std::string_view>(text) : std::nullopt;
}

}  // namespace

ferrule_status* ferrule_tokenizer_create(const char* path, ferrule_tokenizer** tokenizer) {
  return guarded([&] {
    ferrule_tokenizer*& result = required(tokenizer, "tokenizer");
    result = new ferrule_tokenizer{Tokenizer::load(required_text(path, "path"))};
  });
}

void ferrule_tokenizer_release(ferrule_tokenizer* tokenizer) {
  delete tokenizer;
}

size_t ferrule_tokenizer_size(const ferrule_tokenizer* tokenizer) {
  return tokenizer != nullptr ? tokenizer->tokenizer->size() : 0;
}

size_t ferrule_tokenizer_max_length(const ferrule_tokenizer* tokenizer) {
  return tokenizer != nullptr ? tokenizer->tokenizer->settings().max_length : 0;
}

ferrule_string ferrule_tokenizer_token(const ferrule_tokenizer* tokenizer, int32_t id) {
  const auto token = tokenizer != nullptr ? tokenizer->tokenizer->token(id) : std::nullopt;
  return token ? ferrule_string{token->data(), token->size()} : ferrule_string{};
}

int32_t ferrule_tokenizer_find(const ferrule_tokenizer* tokenizer, ferrule_string token) {
  return tokenizer != nullptr && token.data != nullptr
             ? tokenizer->tokenizer->find({token.data, token.size})
             : kNoToken;
}

int32_t ferrule_tokenizer_special_id(const ferrule_tokenizer* tokenizer, const char* name) {
  return tokenizer != nullptr && name != nullptr ? tokenizer->tokenizer->special_token(name)
                                                 : kNoToken;
}

ferrule_status* ferrule_tokenizer_encode(const ferrule_tokenizer* tokenizer, ferrule_string text,
                                         const ferrule_encode_options* options, ferrule_value** ids,
                                         ferrule_value** type_ids) {
  return guarded([&] {
    ferrule_value*& result = required(ids, "ids");
    const auto known = read_sized_struct(options, "ferrule_encode_options");
    EncodeOptions chosen{.adds_special_tokens = !known.omit_special_tokens,
                         .max_length = known.max_length};
    if (known.pair.data != nullptr) {
      chosen.pair = required_view(known.pair, "pair");
    }
    const Encoding encoding = tokenizer_of(tokenizer).encode(required_view(text, "text"), chosen);
    std::unique_ptr<ferrule_value> made = int32_vector(encoding.ids);
    if (type_ids != nullptr) {
      *type_ids = int32_vector(encoding.type_ids).release();
    }
    result = made.release();
  });
}

ferrule_status* ferrule_tokenizer_decode(const ferrule_tokenizer* tokenizer, const int32_t* ids,
                                         size_t count, bool keep_special_tokens, char** text,
                                         size_t* size) {
  return give_sized_text(text, size, [&] {
    return tokenizer_of(tokenizer).decode(required_array(ids, count, "ids"), !keep_special_tokens);
  });
}

ferrule_status* ferrule_token_stream_create(const ferrule_tokenizer* tokenizer,
                                            const ferrule_token_stream_options* options,
                                            ferrule_token_stream** stream) {
  return guarded([&] {
    ferrule_token_stream*& result = required(stream, "stream");
    const auto known = read_sized_struct(options, "ferrule_token_stream_options");
    StreamOptions chosen{.skips_special_tokens = !known.keep_special_tokens,
                         .context = required_array(known.context, known.context_count, "context")};
    for (const ferrule_string stop :
         required_array(known.stop_strings, known.stop_string_count, "stop_strings")) {
      chosen.stop_strings.emplace_back(required_view(stop, "stop_strings"));
    }
    result =
        new ferrule_token_stream{TokenStream(required(tokenizer, "tokenizer").tokenizer, chosen)};
  });
}

void ferrule_token_stream_release(ferrule_token_stream* stream) {
  delete stream;
}

ferrule_status* ferrule_token_stream_push(ferrule_token_stream* stream, int32_t id,
                                          ferrule_string* text) {
  return give_piece(stream, text, [id](TokenStream& open) { return open.push(id); });
}

ferrule_status* ferrule_token_stream_finish(ferrule_token_stream* stream, ferrule_string* text) {
  return give_piece(stream, text, [](TokenStream& open) { return open.finish(); });
}

bool ferrule_token_stream_stopped(const ferrule_token_stream* stream) {
  return stream != nullptr && stream->stream.stopped();
}

bool ferrule_tokenizer_has_chat_template(const ferrule_tokenizer* tokenizer) {
  return tokenizer != nullptr && !tokenizer->tokenizer->settings().chat_templates.empty();
}

ferrule_status* ferrule_tokenizer_render_chat(const ferrule_tokenizer* tokenizer,
                                              const ferrule_chat* chat, char** text, size_t* size) {
  return give_sized_text(text, size, [&] {
    const auto known = read_sized_struct(&required(chat, "chat"), "ferrule_chat");
    return render_chat(tokenizer_of(tokenizer).settings(),
                       {.messages = &required(known.messages, "messages"),
                        .tools = if_given(known.tools),
                        .variables = if_given(known.variables),
                        .chat_template = if_given(known.chat_template),
                        .adds_generation_prompt = known.add_generation_prompt});
  });
}
