// ferrule generate: continues raw text.

#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/generation/answer.h"
#include "cli/generation/language_model.h"
#include "cli/generation/search_arguments.h"

namespace ferrule::cli {
namespace {

struct GenerateArguments {
  std::string folder;
  std::optional<std::string> prompt;
  VariantArguments variant;
  SearchArguments search;
  SessionArguments session;
};

int generate(const GenerateArguments& arguments, const CommonOptions& common) {
  if (!arguments.prompt) {
    fail_usage("no prompt is given. It follows the folder, or is in a file that -f names");
  }
  const LoadedLanguageModel loaded(make_environment(common), arguments.folder, arguments.variant,
                                   arguments.session);
  const Search search = arguments.search.make(loaded.model);
  const Tokenizer tokenizer = loaded.load_tokenizer();
  std::vector<int32_t> prompt = tokenizer.encode(*arguments.prompt).ids;
  if (prompt.empty() && !loaded.info.at("begin_token").is_null()) {
    prompt.push_back(loaded.info.at("begin_token"));
  }
  Generator generator(loaded.model, &tokenizer);
  generator.start(search, {prompt});
  const bool streams = !common.json && generator.result_count() == 1;
  const Answer answer = run_generator(generator, search, streams);

  Json report = answer.to_json();
  for (size_t index = 0; index < generator.result_count(); ++index) {
    report["results"].push_back(result_to_json(generator.result(index)));
    if (!common.json) {
      print_generated(streams ? "\n"
                              : fmt::format("[{}] {}\n", index + 1, generator.result(index).text));
    }
  }
  if (common.json) {
    print_json(report);
  }
  if (generator.result().tokens.size() == loaded.context_length() &&
      arguments.search.most_new_tokens() < 0) {
    report_warning(
        fmt::format("the model's context of {} tokens is full", loaded.context_length()));
  }
  report_progress(answer.describe());
  return answer.was_interrupted ? 128 + SIGINT : kExitSuccess;
}

}  // namespace

Command generate_command() {
  const auto arguments = std::make_shared<GenerateArguments>();
  const auto give = [arguments](std::string text) {
    if (std::exchange(arguments->prompt, std::move(text))) {
      fail_usage("the prompt is given twice");
    }
  };
  const auto from_file = [give](const std::string& path) { give(read_text_file(path)); };
  Command command{
      .name = "generate",
      .summary = "Continue a text with a language model",
      .examples =
          {"ferrule generate my-model \"Once upon a time\" -n 100",
           "ferrule generate my-model -f prompt.txt --temp 0.8 --seed 1 --weights int8",
           "ferrule generate my-model \"The capital of France\" -n 8 --beams 4 --results 2"},
      .options = {folder_argument(arguments->folder),
                  {"PROMPT", "", "The text to continue, or - for standard input",
                   [=](const std::string& text) { text == "-" ? from_file(text) : give(text); }},
                  {"-p,--prompt", "TEXT", "The same", give},
                  {"-f,--file", "FILE", "The same, from a file", from_file}},
      .execute = [arguments](const CommonOptions& common) { return generate(*arguments, common); }};
  arguments->variant.add_options(command);
  arguments->search.add_options(command, SearchArguments::Results::kSeveral);
  arguments->session.add_options(command);
  return command;
}

}  // namespace ferrule::cli
