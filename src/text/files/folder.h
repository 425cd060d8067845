#pragma once

#include <functional>
#include <map>
#include <string>

#include "support/function_ref.h"
#include "text/files/spec.h"

namespace ferrule {

/// What the files beside a tokenizer.json say. Each of them is optional.
struct TokenizerSettings {
  /// By names such as "eos_token".
  std::map<std::string, std::string, std::less<>> special_tokens;
  /// By name: "default", and for some models "tool_use".
  std::map<std::string, std::string> chat_templates;
  /// The most tokens that the model takes, or 0 if no file says.
  size_t max_length = 0;
};

TokenizerSettings read_tokenizer_settings(const std::string& folder);

/// The tokenizer.json in a folder, or beside or just above an ONNX file. Any other file is its own.
std::string find_tokenizer_file(const std::string& path);

/// Hands a JSON file to `read`. Errors, its too, name the file.
void read_json_file(const std::string& path, FunctionRef<void(const Spec&)> read);

}  // namespace ferrule
