#include "text/files/folder.h"

#include "base/ascii.h"
#include "base/file.h"
#include "base/unicode.h"

namespace ferrule {
namespace {

/// transformers writes 1e30 for a length that it does not know.
constexpr double kLongestRealLength = 1e9;

std::string read_text_file(const std::string& path) {
  Contents contents(path);
  std::string_view bytes = contents.view(0, contents.size());
  const auto reject_if = [&](bool holds, std::string_view problem) {
    if (holds) {
      fail(ErrorCode::kInvalidFile, "{}: {}", path, problem);
    }
  };
  reject_if(bytes.starts_with("version https://git-lfs"),
            "this is a Git LFS pointer, not the file itself. Run \"git lfs pull\"");
  reject_if(bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"),
            "the file is in UTF-16. Save it as UTF-8");
  if (const size_t valid = valid_prefix(bytes); valid < bytes.size()) {
    reject_if(true, text("byte {} is not UTF-8, which the file must be in", valid));
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    bytes.remove_prefix(3);
  }
  return std::string(bytes);
}

void read_special_tokens(const Spec& file, TokenizerSettings& settings) {
  const auto read = [&](const std::string& name, const Spec& token) {
    if (name.ends_with("_token") && (token.is_string() || token.is_object())) {
      settings.special_tokens[name] = (token.is_object() ? token["content"] : token).string();
    }
  };
  file.for_each_member(read);
  if (const Spec extra = file["extra_special_tokens"]; extra.is_object()) {
    extra.for_each_member(read);
  }
}

void read_chat_templates(const Spec& file, TokenizerSettings& settings) {
  const Spec templates = file["chat_template"];
  if (templates.is_array()) {
    templates.for_each_item([&](const Spec& named) {
      settings.chat_templates[named["name"].string()] = named["template"].string();
    });
  } else if (!templates.is_null()) {
    settings.chat_templates["default"] = templates.string();
  }
}

}  // namespace

TokenizerSettings read_tokenizer_settings(const std::string& folder) {
  TokenizerSettings settings;
  const auto if_present = [&](const char* name, FunctionRef<void(const Spec&)> read) {
    if (const std::string path = folder + name; is_regular_file(path)) {
      read_json_file(path, read);
    }
  };
  // As in transformers, a later file overrides an earlier one, but the old special_tokens_map.json
  // yields to a configuration that lists the added tokens itself.
  bool map_counts = true;
  if_present("/tokenizer_config.json", [&](const Spec& file) {
    read_special_tokens(file, settings);
    read_chat_templates(file, settings);
    map_counts = file["added_tokens_decoder"].is_null();
    const Spec length = file["model_max_length"];
    if (!length.is_null() && length.number() > 0 && length.number() < kLongestRealLength) {
      settings.max_length = static_cast<size_t>(length.number());
    }
  });
  if (map_counts) {
    if_present("/special_tokens_map.json",
               [&](const Spec& file) { read_special_tokens(file, settings); });
  }
  if_present("/chat_template.json", [&](const Spec& file) { read_chat_templates(file, settings); });
  for (const auto& [name, file] : {std::pair("default", "/chat_template.jinja"),
                                   {"tool_use", "/additional_chat_templates/tool_use.jinja"}}) {
    if (const std::string path = folder + file; is_regular_file(path)) {
      settings.chat_templates[name] = read_text_file(path);
    }
  }
  return settings;
}

std::string find_tokenizer_file(const std::string& path) {
  if (!real_path(path) && !is_regular_file(path)) {
    fail(ErrorCode::kNotFound, "there is no file or folder \"{}\"", path);
  }
  std::string folder = path;
  if (is_regular_file(path)) {
    if (!lower_case(path).ends_with(".onnx")) {
      return path;
    }
    // Graphs are often in a folder "onnx", below the tokenizer.
    folder = folder_of(path);
    if (!is_regular_file(folder + "/tokenizer.json") &&
        is_regular_file(folder + "/../tokenizer.json")) {
      folder += "/..";
    }
  }
  std::string file = folder + (folder.ends_with('/') ? "tokenizer.json" : "/tokenizer.json");
  if (!is_regular_file(file)) {
    fail(ErrorCode::kNotFound,
         "\"{}\" has no tokenizer.json. To make one from a vocabulary or a SentencePiece model, "
         "call transformers.AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)",
         folder);
  }
  return file;
}

void read_json_file(const std::string& path, FunctionRef<void(const Spec&)> read) {
  const std::string json_text = read_text_file(path);
  try {
    read(Spec::parse(json_text));
  } catch (const Error& error) {
    throw error.within(path);
  }
}

}  // namespace ferrule
