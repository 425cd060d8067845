#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/core/json.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"
#include "ferrule/text.hpp"

namespace ferrule::cli {
namespace {

struct TokenizeArguments {
  std::string folder;
  std::optional<std::string> text;
  bool is_chat = false;
  std::optional<std::string> system;
  std::string messages;
  std::string tools;
  bool omits_special_tokens = false;

  bool renders_chat() const { return is_chat || system || !messages.empty() || !tools.empty(); }
};

Json read_json_array(const std::string& path) {
  const std::string text = read_text_file(path);
  Json array = within(display_name(path), [&] { return parse_json(text); });
  if (!array.is_array()) {
    fail("{}: expected a JSON list, got {}", display_name(path), excerpt(array));
  }
  return array;
}

std::string given_text(const TokenizeArguments& arguments) {
  return arguments.text.value_or("-") == "-" ? read_text_file("-") : repair_utf8(*arguments.text);
}

/// The system message, then those of the file, then the text as the user's.
std::string render_prompt(const Tokenizer& tokenizer, const TokenizeArguments& arguments) {
  Json messages = arguments.messages.empty() ? Json::array() : read_json_array(arguments.messages);
  if (arguments.system) {
    messages.insert(messages.begin(),
                    Json{{"role", "system"}, {"content", repair_utf8(*arguments.system)}});
  }
  if (arguments.text || arguments.messages.empty()) {
    messages.push_back({{"role", "user"}, {"content", given_text(arguments)}});
  }
  return tokenizer.render_chat(
      {.messages = format_json(messages),
       .tools = arguments.tools.empty() ? "" : format_json(read_json_array(arguments.tools)),
       .add_generation_prompt = true});
}

int tokenize(const TokenizeArguments& arguments, const CommonOptions& common) {
  const Tokenizer tokenizer(locate_tokenizer(arguments.folder));
  const bool is_chat = arguments.renders_chat();
  const std::string text = is_chat ? render_prompt(tokenizer, arguments) : given_text(arguments);
  const std::vector<int32_t> ids =
      tokenizer.encode(text, {.omit_special_tokens = is_chat || arguments.omits_special_tokens})
          .ids;
  std::vector<std::string> tokens;
  tokens.reserve(ids.size());
  for (const int32_t id : ids) {
    tokens.emplace_back(tokenizer.token(id).value_or(""));
  }
  if (common.json) {
    print_json({{"text", text}, {"ids", ids}, {"tokens", tokens}});
    return kExitSuccess;
  }
  if (is_chat) {
    for (const std::string_view line : split(text, "\n")) {
      print_line(line);
    }
    print_line();
  }
  print_line(counted(ids.size(), "token"));
  Table table("><");
  for (size_t i = 0; i < ids.size(); ++i) {
    table.add({std::to_string(ids[i]), tokens[i]});
  }
  table.print();
  return kExitSuccess;
}

Taker set_optional_text(std::optional<std::string>& target) {
  return [&target](const std::string& text) { target = text; };
}

}  // namespace

Command tokenize_command() {
  const auto arguments = std::make_shared<TokenizeArguments>();
  return {
      .name = "tokenize",
      .summary = "Show the tokens of a text, or of a chat's prompt",
      .examples = {"ferrule tokenize hf:openai-community/gpt2 'Hello, world'",
                   "ferrule tokenize SmolLM2-135M-Instruct 'Hello' --chat",
                   "ferrule tokenize SmolLM3-3B --messages chat.json --tools tools.json"},
      .options =
          {{"FOLDER", "", "A tokenizer.json, its folder, an ONNX file there, or hf:OWNER/REPO",
            set_text(arguments->folder), Option::kRequired},
           {"TEXT", "", "Default: standard input", set_optional_text(arguments->text)},
           {"--no-special", "", "Add no special tokens around the text",
            set_flag(arguments->omits_special_tokens)},
           {"--chat", "", "Put the text in the chat template, as the user's message",
            set_flag(arguments->is_chat)},
           {"--system", "TEXT", "The chat's system message", set_optional_text(arguments->system)},
           {"--messages", "FILE", "The chat so far, as a JSON list", set_text(arguments->messages)},
           {"--tools", "FILE", "The chat's tools, as a JSON list", set_text(arguments->tools)}},
      .execute = [arguments](const CommonOptions& common) { return tokenize(*arguments, common); }};
}

}  // namespace ferrule::cli
