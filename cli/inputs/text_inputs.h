#pragma once

#include <string>
#include <vector>

#include "cli/core/command.h"
#include "cli/inputs/input_file.h"

namespace ferrule::cli {

struct TextArguments {
  std::vector<std::string> texts;
  std::vector<std::string> pairs;
  std::string tokenizer;  ///< Empty for the one beside the model.
};

std::vector<Option> text_options(TextArguments& arguments);

/// What an encoder such as BERT takes for the texts, a row for each. Only the entries that
/// `session` has an input for are given. `model` is the argument that names the model.
std::vector<InputEntry> encode_texts(const TextArguments& arguments, const Session& session,
                                     const std::string& model);

}  // namespace ferrule::cli
