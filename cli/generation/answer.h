#pragma once

#include <string>

#include "cli/core/json.h"
#include "ferrule/generate.hpp"

namespace ferrule::cli {

/// How one run of a generator to its end went.
struct Answer {
  size_t prompt_tokens = 0;  ///< Those that had to be read.
  double prompt_seconds = 0;
  size_t steps = 0;
  double step_seconds = 0;  ///< Of all but the first, which only chooses from the prompt's logits.
  bool was_interrupted = false;

  /// "12 prompt tokens at 850.0 tokens/s, 40 generated at 61.2 tokens/s"
  std::string describe() const;
  Json to_json() const;
};

/// Runs a generator that has been started, until it is done or Ctrl-C is pressed. With `prints`,
/// the first sequence's text goes to standard output as it is settled, which with beams is at the
/// end.
Answer run_generator(Generator& generator, const Search& search, bool prints);

/// Prints a model's text. On a terminal, control characters other than line ends and tabs are shown
/// as escapes.
void print_generated(std::string_view text);

/// {"text", "tokens", "ending", "score"}
Json result_to_json(const GeneratedSequence& sequence);

}  // namespace ferrule::cli
