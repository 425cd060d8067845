#pragma once

#include <cstdint>
#include <string>

#include "cli/core/command.h"
#include "cli/core/repetitions.h"
#include "cli/core/session_arguments.h"
#include "cli/generation/language_model.h"

// `ferrule bench` for a language model.

namespace ferrule::cli {

struct SpeedArguments {
  VariantArguments variant;
  int64_t prompt_tokens = 0;
  int64_t new_tokens = 0;

  void add_options(Command& command);

  /// Whether the model is a folder, or one of these options says that it is a language model.
  bool applies_to(const std::string& model) const;
};

/// Whether the name is "hf:OWNER/REPO" alone, and the repository has settings for generation.
bool is_hub_language_model(const std::string& name);

/// Prints tokens per second for reading a prompt and for generating: the medians of the runs.
void report_speed(const std::string& folder, const SpeedArguments& arguments,
                  const SessionArguments& session, const Repetitions& repetitions, int64_t seed,
                  const CommonOptions& common);

}  // namespace ferrule::cli
