#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cli/core/command.h"
#include "cli/core/json.h"
#include "cli/core/session_arguments.h"
#include "ferrule/generate.hpp"

namespace ferrule::cli {

/// Which of a folder's models to load, and in what precision.
struct VariantArguments {
  std::string variant;
  std::string weights;

  /// Adds --variant and --weights.
  void add_options(Command& command);
};

/// The FOLDER argument.
Option folder_argument(std::string& folder);

/// A language model, from a path or "hf:OWNER/REPO". It says on standard error what it has chosen.
struct LoadedLanguageModel {
  LoadedLanguageModel(const Environment& environment, const std::string& folder,
                      const VariantArguments& variant, const SessionArguments& session);

  Tokenizer load_tokenizer() const { return Tokenizer(info.at("folder").get<std::string>()); }
  size_t context_length() const { return info.at("context_length"); }

  LanguageModel model{nullptr};
  Json info;  ///< As generate.h lists it.
};

}  // namespace ferrule::cli
