#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/files/folder.h"
#include "text/jinja/budget.h"

namespace ferrule {

/// A conversation. The first three fields are JSON: two arrays and an object.
struct Chat {
  std::string_view messages;
  std::optional<std::string_view> tools;
  /// More variables for the template.
  std::optional<std::string_view> variables;
  /// Takes the place of the tokenizer's own.
  std::optional<std::string_view> chat_template;
  bool adds_generation_prompt = false;
};

/// The prompt for a conversation, as transformers' `apply_chat_template` writes it.
std::string render_chat(const TokenizerSettings& settings, const Chat& chat,
                        const jinja::Limits& limits = {});

}  // namespace ferrule
