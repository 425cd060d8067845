#include "cli/generation/answer.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/core/console.h"
#include "cli/core/stopwatch.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

/// For its lifetime, Ctrl-C cancels the runs that have its options, and does not end the program.
class Interruption {
 public:
  Interruption() {
    current_ = &options_;
    previous_ = std::signal(SIGINT, [](int) { current_->set_cancelled(true); });
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { std::signal(SIGINT, previous_); }

  const RunOptions* options() const { return &options_; }

 private:
  static inline const RunOptions* current_ = nullptr;

  RunOptions options_;
  void (*previous_)(int);
};

double rate(size_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds : 0;
}

}  // namespace

std::string Answer::describe() const {
  return fmt::format("{} prompt tokens at {:.1f} tokens/s, {} generated at {:.1f} tokens/s",
                     prompt_tokens, rate(prompt_tokens, prompt_seconds), steps,
                     rate(steps - 1, step_seconds));
}

Json Answer::to_json() const {
  return {{"prompt_tokens", prompt_tokens},
          {"prompt_tokens_per_second", rate(prompt_tokens, prompt_seconds)},
          {"generated_tokens", steps},
          {"generated_tokens_per_second", rate(steps - 1, step_seconds)}};
}

Answer run_generator(Generator& generator, const Search& search, bool prints) {
  const bool has_beams = parse_library_json(search.json()).at("num_beams") > 1;
  const Interruption interruption;
  Answer answer;
  size_t printed = 0;
  try {
    const Stopwatch reading;
    const size_t run_before = generator.tokens_run();
    generator.read(interruption.options());
    answer.prompt_seconds = reading.seconds();
    answer.prompt_tokens = generator.tokens_run() - run_before;
    while (!generator.is_done()) {
      const Stopwatch stepping;
      generator.step(interruption.options());
      answer.step_seconds += answer.steps++ > 0 ? stepping.seconds() : 0;
      if (prints && (!has_beams || generator.is_done())) {
        const std::string_view text = generator.result().text;
        print_generated(text.substr(std::exchange(printed, text.size())));
      }
    }
  } catch (const Error& error) {
    if (error.code() != FERRULE_CANCELLED) {
      throw;
    }
    answer.was_interrupted = true;
  }
  return answer;
}

void print_generated(std::string_view text) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  while (is_terminal && !text.empty()) {
    const size_t length = std::min(text.find_first_of("\n\t"), text.size());
    print(printable(text.substr(0, length)));
    print(text.substr(length, 1));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  print(text);
  flush_output();
}

Json result_to_json(const GeneratedSequence& sequence) {
  constexpr std::array kEndings = {"interrupted", "end_token", "stop_string", "length"};
  const std::span<const int32_t> tokens = sequence.new_tokens();
  return {{"text", std::string(sequence.text)},
          {"tokens", std::vector(tokens.begin(), tokens.end())},
          {"ending", kEndings[sequence.ending]},
          {"score", sequence.score}};
}

}  // namespace ferrule::cli
