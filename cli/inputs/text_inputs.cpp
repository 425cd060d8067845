#include "cli/inputs/text_inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/formats/elements.h"
#include "ferrule/text.hpp"

namespace ferrule::cli {
namespace {

/// Hub repositories keep their ONNX files one folder below the tokenizer.
std::string tokenizer_beside(const std::string& model) {
  if (model.starts_with("hf:")) {
    return locate_tokenizer(model);
  }
  const std::filesystem::path folder = std::filesystem::path(model).parent_path();
  for (const char* name : {"tokenizer.json", "../tokenizer.json"}) {
    if (!is_stream(model) && file_exists(folder / name)) {
      return folder / name;
    }
  }
  fail("--text: there is no tokenizer.json beside {} or one folder up. Name one with --tokenizer",
       display_name(model));
}

/// With 0 for `limit`, nothing is cut.
std::vector<Encoding> encode_rows(const TextArguments& arguments, const Tokenizer& tokenizer,
                                  size_t limit) {
  std::vector<Encoding> rows;
  for (const std::string& text : arguments.texts) {
    EncodeOptions options;
    if (!arguments.pairs.empty()) {
      options.pair = arguments.pairs[rows.size()];
    }
    rows.push_back(tokenizer.encode(text, options));
    if (const size_t size = rows.back().ids.size(); limit != 0 && size > limit) {
      report_warning(fmt::format("text {} has {} tokens, and is cut to the model's {}", rows.size(),
                                 size, limit));
      options.max_length = limit;
      rows.back() = tokenizer.encode(text, options);
    }
  }
  return rows;
}

/// Each input's elements, in rows of `width` that are padded on the right.
std::map<std::string, std::vector<int64_t>> lay_out(const std::vector<Encoding>& rows, size_t width,
                                                    int32_t padding) {
  std::map<std::string, std::vector<int64_t>> inputs;
  for (const Encoding& row : rows) {
    for (size_t i = 0; i < width; ++i) {
      const bool is_token = i < row.ids.size();
      inputs["input_ids"].push_back(is_token ? row.ids[i] : padding);
      inputs["token_type_ids"].push_back(is_token ? row.type_ids[i] : 0);
      inputs["attention_mask"].push_back(is_token ? 1 : 0);
    }
  }
  return inputs;
}

}  // namespace

std::vector<Option> text_options(TextArguments& arguments) {
  return {{"--text", "TEXT", "Tokenize this for input_ids and its masks; repeat it for a batch",
           append_text(arguments.texts), Option::kRepeated, "Text"},
          {"--pair", "TEXT", "The second half of each --text, for models that compare two",
           append_text(arguments.pairs), Option::kRepeated, "Text"},
          {"--tokenizer", "FOLDER", "Default: the one beside the model, or one folder up",
           set_text(arguments.tokenizer), Option::kOptional, "Text"}};
}

std::vector<InputEntry> encode_texts(const TextArguments& arguments, const Session& session,
                                     const std::string& model) {
  if (!arguments.pairs.empty() && arguments.pairs.size() != arguments.texts.size()) {
    fail_usage("give one --pair for each --text, or none");
  }
  if (arguments.texts.empty()) {
    return {};
  }
  std::map<std::string_view, ferrule_port> ports;
  for (const ferrule_port& port : session.inputs()) {
    ports[port.name] = port;
  }
  const auto ids = ports.find("input_ids");
  if (ids == ports.end()) {
    fail("--text needs a model that has the input \"input_ids\"");
  }
  const Tokenizer tokenizer(arguments.tokenizer.empty() ? tokenizer_beside(model)
                                                        : locate_tokenizer(arguments.tokenizer));
  size_t width = ids->second.rank == 2 ? std::max<int64_t>(0, ids->second.shape[1]) : 0;
  const std::vector<Encoding> rows =
      encode_rows(arguments, tokenizer, width != 0 ? width : tokenizer.max_length());
  for (const Encoding& row : rows) {
    width = std::max(width, row.ids.size());
  }
  if (width == 0) {
    fail("--text: the text has no tokens");
  }
  const int32_t padding =
      tokenizer.special_id("pad_token").value_or(tokenizer.special_id("eos_token").value_or(0));
  const std::vector<int64_t> shape = {std::ssize(rows), static_cast<int64_t>(width)};
  std::vector<InputEntry> entries;
  for (const auto& input : lay_out(rows, width, padding)) {
    if (ports.contains(input.first)) {
      entries.push_back({.key = input.first,
                         .origin = "--text",
                         .read = [shape, elements = input.second](const ferrule_port& port) {
                           return convert(Value::tensor<int64_t>(shape, elements),
                                          port.element_type);
                         }});
    }
  }
  return entries;
}

}  // namespace ferrule::cli
