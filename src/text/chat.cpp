#include "text/chat.h"

#include "base/unicode.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/json.h"
#include "text/jinja/parser.h"

namespace ferrule {
namespace {

std::string_view choose_template(const TokenizerSettings& settings, const Chat& chat) {
  if (chat.chat_template) {
    return *chat.chat_template;
  }
  const auto& templates = settings.chat_templates;
  const auto chosen =
      templates.find(chat.tools && templates.contains("tool_use") ? "tool_use" : "default");
  if (chosen == templates.end()) {
    fail(ErrorCode::kNotFound,
         "the tokenizer has no chat template, so the model may not be trained to chat. Give it "
         "plain text, or supply a template");
  }
  return chosen->second;
}

jinja::Value read_chat_field(std::string_view json, std::string_view name, bool is_array) {
  try {
    jinja::Value value = jinja::from_json(repair_utf8(json));
    require(is_array ? value.is_list() : value.is_dict(), "expected a JSON {}",
            is_array ? "array" : "object");
    return value;
  } catch (const Error& error) {
    throw error.within(name);
  }
}

jinja::Dict chat_variables(const TokenizerSettings& settings, const Chat& chat) {
  jinja::Dict variables;
  for (const auto& [name, token] : settings.special_tokens) {
    variables.set(name, token);
  }
  variables.set("tools", chat.tools ? read_chat_field(*chat.tools, "tools", true) : jinja::None());
  variables.set("documents", jinja::None());
  if (chat.variables) {
    const jinja::Value more = read_chat_field(*chat.variables, "variables", false);
    for (const auto& [name, value] : more.dict().entries()) {
      variables.set(name, value);
    }
  }
  const jinja::Value messages = read_chat_field(chat.messages, "messages", true);
  for (const jinja::Value& message : messages.list()) {
    require(message.is_dict(),
            R"(messages: each must be an object such as {{"role": "user", "content": "Hello"}})");
  }
  variables.set("messages", messages);
  variables.set("add_generation_prompt", chat.adds_generation_prompt);
  return variables;
}

}  // namespace

std::string render_chat(const TokenizerSettings& settings, const Chat& chat,
                        const jinja::Limits& limits) {
  const std::string source = repair_utf8(choose_template(settings, chat));
  const jinja::Budget budget(limits);
  const jinja::Dict variables = chat_variables(settings, chat);
  try {
    return jinja::run(jinja::parse(source), variables);
  } catch (const Error& error) {
    throw error.within("the chat template");
  }
}

}  // namespace ferrule
