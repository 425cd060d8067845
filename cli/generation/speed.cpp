#include "cli/generation/speed.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/core/model.h"
#include "cli/core/stopwatch.h"
#include "cli/core/text.h"
#include "cli/generation/answer.h"

namespace ferrule::cli {
namespace {

constexpr int64_t kUsualPromptTokens = 256;
constexpr int64_t kUsualNewTokens = 64;

double median_of(const std::vector<Json>& runs, const char* key) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Json& run : runs) {
    values.push_back(run.at(key));
  }
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

void SpeedArguments::add_options(Command& command) {
  const size_t first = command.options.size();
  variant.add_options(command);
  command.options.push_back({"--prompt-tokens", "N", "Read a prompt of N tokens (default: 256)",
                             set_integer(prompt_tokens, 1)});
  command.options.push_back(
      {"-n,--n-predict", "N", "Then generate N (default: 64)", set_integer(new_tokens, 2)});
  for (Option& option : std::span(command.options).subspan(first)) {
    option.group = "For a language model's folder";
  }
}

bool SpeedArguments::applies_to(const std::string& model) const {
  return is_folder(model) || prompt_tokens > 0 || new_tokens > 0 || !variant.variant.empty() ||
         !variant.weights.empty();
}

bool is_hub_language_model(const std::string& name) {
  if (!name.starts_with("hf:") || std::count(name.begin(), name.end() - 1, '/') != 1) {
    return false;
  }
  return std::ranges::any_of(list_hub_files(name), [](const std::string& file) {
    const std::string last = lower_case(file.substr(file.rfind('/') + 1));
    return last == "genai_config.json" || last == "generation_config.json";
  });
}

void report_speed(const std::string& folder, const SpeedArguments& arguments,
                  const SessionArguments& session, const Repetitions& repetitions, int64_t seed,
                  const CommonOptions& common) {
  const Environment environment = make_environment(common);
  const Stopwatch loading;
  const LoadedLanguageModel loaded(environment, folder, arguments.variant, session);
  const double load_seconds = loading.seconds();

  const auto half = static_cast<int64_t>(loaded.context_length() / 2);
  std::vector<int32_t> prompt(arguments.prompt_tokens > 0 ? arguments.prompt_tokens
                                                          : std::min(kUsualPromptTokens, half));
  const int64_t steps =
      arguments.new_tokens > 0 ? arguments.new_tokens : std::min(kUsualNewTokens, half);
  std::mt19937 random(seed);
  const size_t vocabulary = loaded.info.at("vocabulary");
  std::generate(prompt.begin(), prompt.end(), [&] { return random() % vocabulary; });
  Search search(loaded.model);
  search.set("do_sample", 0).set("max_new_tokens", static_cast<double>(steps)).set_end_tokens({});

  // Each run has a generator of its own, which has read nothing yet.
  const auto run = [&] {
    Generator generator(loaded.model);
    generator.start(search, {prompt});
    const Answer answer = run_generator(generator, search, false);
    if (answer.was_interrupted) {
      fail("interrupted");
    }
    return answer.to_json();
  };
  run();
  const std::vector<Json> answers = repetitions.repeat({.warmup = 0, .fewest_runs = 3}, run);
  const double reading = median_of(answers, "prompt_tokens_per_second");
  const double generating = median_of(answers, "generated_tokens_per_second");
  if (common.json) {
    print_json({{"model", loaded.info},
                {"threads", environment.threads()},
                {"load_seconds", load_seconds},
                {"runs", answers.size()},
                {"prompt_tokens", prompt.size()},
                {"prompt_tokens_per_second", reading},
                {"generated_tokens", steps},
                {"generated_tokens_per_second", generating}});
    return;
  }
  Table table("<<", 0);
  table.add({"Model", folder});
  table.add({"Device",
             fmt::format("{}, {}, {}", loaded.info.at("device").get<std::string>(),
                         environment.instruction_set(), counted(environment.threads(), "thread"))});
  table.add({"Load", format_seconds(load_seconds)});
  table.add({"Prompt", fmt::format("{:.1f} tokens/s over {}", reading, prompt.size())});
  table.add({"Generation", fmt::format("{:.1f} tokens/s over {}", generating, steps)});
  table.print();
}

}  // namespace ferrule::cli
