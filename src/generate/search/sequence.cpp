#include "generate/search/sequence.h"

#include <algorithm>

#include "base/error.h"

namespace ferrule {
namespace {

int64_t longest_for(int64_t prompt, const SearchOptions& options, int64_t context) {
  constexpr int64_t kUnset = SearchOptions::kUnset;
  require(prompt <= context, "the prompt has {} tokens, but the model's context is {}", prompt,
          context);
  if (options.max_length != kUnset) {
    require(prompt <= options.max_length, "the prompt has {} tokens, but max_length is {}", prompt,
            options.max_length);
    return options.max_new_tokens == kUnset
               ? options.max_length
               : std::min(options.max_length, prompt + options.max_new_tokens);
  }
  if (options.max_new_tokens != kUnset) {
    require(prompt + options.max_new_tokens <= context,
            "the prompt's {} tokens and {} new ones make {}, but the model's context is {}", prompt,
            options.max_new_tokens, prompt + options.max_new_tokens, context);
    return prompt + options.max_new_tokens;
  }
  if (options.usual_new_tokens != kUnset) {
    return std::min(prompt + options.usual_new_tokens, context);
  }
  return options.usual_length > prompt ? std::min(options.usual_length, context) : context;
}

}  // namespace

void Sequence::begin(const SearchOptions& options, int64_t context_length,
                     const std::shared_ptr<const Tokenizer>& tokenizer) {
  require(tokenizer != nullptr || options.stop_strings.empty(), "stop strings need a tokenizer");
  longest = longest_for(length(), options, context_length);
  prompt_length = length();
  last_token = tokens.empty() ? -1 : tokens.back();
  ending = length() < longest ? Ending::kNone : Ending::kLength;
  score = 0;
  text.clear();
  if (tokenizer != nullptr) {
    const std::vector<std::string>& stops =
        options.stop_strings.empty() ? options.usual_stop_strings : options.stop_strings;
    stream.emplace(tokenizer, StreamOptions{.stop_strings = stops, .context = tokens});
  }
}

void Sequence::extend(int32_t token, const SearchOptions& options) {
  last_token = token;
  if (options.is_end(token)) {
    ending = Ending::kEndToken;
  } else {
    tokens.push_back(token);
    text += stream ? stream->push(token) : "";
    ending = length() < longest ? Ending::kNone : Ending::kLength;
  }
  if (stream) {
    text += has_ended() ? stream->finish() : "";
    ending = stream->stopped() ? Ending::kStopString : ending;
  }
}

}  // namespace ferrule
