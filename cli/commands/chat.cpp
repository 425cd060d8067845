// ferrule chat: a conversation with a language model.

#include <algorithm>
#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/model.h"
#include "cli/core/text.h"
#include "cli/generation/answer.h"
#include "cli/generation/language_model.h"
#include "cli/generation/line_reader.h"
#include "cli/generation/search_arguments.h"

namespace ferrule::cli {
namespace {

constexpr const char* kChatHelp =
    "Ctrl-C stops an answer, /clear forgets the conversation, and /exit or Ctrl-D leaves. A line "
    "that ends in \\ goes on.";

struct ChatArguments {
  std::string folder;
  std::string system;
  int64_t context = 0;
  VariantArguments variant;
  SearchArguments search;
  SessionArguments session;
};

class Conversation {
 public:
  Conversation(const ChatArguments& arguments, const CommonOptions& common)
      : arguments_(arguments),
        as_json_(common.json),
        loaded_(make_environment(common), arguments.folder, arguments.variant, arguments.session),
        tokenizer_(loaded_.load_tokenizer()),
        search_(arguments.search.make(loaded_.model)),
        generator_(loaded_.model, &tokenizer_),
        context_(arguments.context > 0 ? arguments.context : loaded_.context_length()) {
    if (!tokenizer_.has_chat_template()) {
      fail("{} has no chat template, so it is no chat model. `ferrule generate` continues text",
           arguments.folder);
    }
    search_.set("max_length", static_cast<double>(context_)).set("num_return_sequences", 1);
    // Some models name the end of a turn only in their tokenizer's settings.
    std::vector<int32_t> ends = loaded_.info.at("end_tokens");
    if (const std::optional<int32_t> end = tokenizer_.special_id("eos_token")) {
      ends.push_back(*end);
    }
    search_.set_end_tokens(arguments.search.ignores_end() ? std::vector<int32_t>() : ends);
    generator_.start(search_, {});  // Finds settings that do not go together.
  }

  void clear() { turns_.clear(); }

  /// If it throws, the conversation is as it was.
  void answer(const std::string& message) {
    Json turns = turns_;
    turns.push_back({{"role", "user"}, {"content", message}});
    generator_.start(search_, {prompt_that_fits(turns)});
    const Answer answer = run_generator(generator_, search_, !as_json_);
    const GeneratedSequence result = generator_.result();
    turns.push_back({{"role", "assistant"}, {"content", std::string(result.text)}});
    if (!answer.was_interrupted || answer.steps > 0) {
      turns_ = std::move(turns);
    }
    if (as_json_) {
      Json report = result_to_json(result);
      report.update(answer.to_json());
      print_json(report);
      flush_output();
    } else {
      print_generated("\n");
    }
    if (result.tokens.size() == context_) {
      report_warning(fmt::format("the answer has filled the context of {} tokens", context_));
    }
    report_progress(answer.describe());
  }

 private:
  std::vector<int32_t> prompt_of(Json turns) const {
    if (!arguments_.system.empty()) {
      turns.insert(turns.begin(), Json{{"role", "system"}, {"content", arguments_.system}});
    }
    const std::string text =
        tokenizer_.render_chat({.messages = format_json(turns), .add_generation_prompt = true});
    return tokenizer_.encode(text, {.omit_special_tokens = true}).ids;
  }

  /// Drops the oldest turns if the answer would lack room. All that stays must then be read again,
  /// so it makes room for several turns at once.
  std::vector<int32_t> prompt_that_fits(Json& turns) const {
    constexpr size_t kUsualRoom = 1024;
    const int64_t wanted = arguments_.search.most_new_tokens();
    const size_t room =
        std::min(wanted >= 0 ? static_cast<size_t>(wanted) : kUsualRoom, context_ / 4);
    std::vector<int32_t> prompt = prompt_of(turns);
    if (prompt.size() + room > context_) {
      size_t dropped = 0;
      for (; turns.size() > 2 && prompt.size() > context_ / 2; ++dropped) {
        turns.erase(turns.begin(), turns.begin() + 2);
        prompt = prompt_of(turns);
      }
      if (prompt.size() >= context_) {
        fail("the message makes a prompt of {} tokens, but the context is {}", prompt.size(),
             context_);
      }
      if (dropped > 0) {
        report_progress("the context is full: forgot the oldest " + counted(dropped, "turn"));
      }
    }
    return prompt;
  }

  const ChatArguments& arguments_;
  bool as_json_;
  LoadedLanguageModel loaded_;
  Tokenizer tokenizer_;
  Search search_;
  Generator generator_;
  size_t context_;
  Json turns_ = Json::array();
};

bool looks_like_a_command(std::string_view word) {
  return word.starts_with('/') &&
         std::ranges::all_of(word.substr(1), [](char c) { return c >= 'a' && c <= 'z'; });
}

int chat(const ChatArguments& arguments, const CommonOptions& common) {
  Conversation conversation(arguments, common);
  if (is_interactive()) {
    // Reading and answering each take Ctrl-C. Between them it must not end the conversation.
    std::signal(SIGINT, SIG_IGN);
    report_progress(kChatHelp);
  }
  int status = kExitSuccess;
  while (const std::optional<std::string> message = read_message()) {
    const std::string word = lower_case(trim(*message));
    if (word == "/exit" || word == "/quit") {
      break;
    }
    if (word == "/clear") {
      conversation.clear();
      report_progress("forgot the conversation");
    } else if (word == "/help" || (is_interactive() && looks_like_a_command(word))) {
      print_line(kChatHelp);
    } else if (!word.empty()) {
      try {
        conversation.answer(*message);
      } catch (const Error& error) {
        report_error(error.what());
        flush_output();
        status = is_interactive() ? status : kExitFailure;
      }
    }
  }
  return status;
}

}  // namespace

Command chat_command() {
  const auto arguments = std::make_shared<ChatArguments>();
  Command command{
      .name = "chat",
      .summary = "Talk with a language model",
      .examples = {"ferrule chat my-model",
                   "ferrule chat my-model --weights int8 --system \"Answer briefly.\" --temp 0.7",
                   "echo \"Why is the sky blue?\" | ferrule chat my-model -q"},
      .options = {folder_argument(arguments->folder),
                  {"--system", "TEXT", "The system's message", set_text(arguments->system)},
                  {"-c,--ctx-size", "N", "Keep at most N tokens (default: the model's context)",
                   set_integer(arguments->context, 0)}},
      .execute = [arguments](const CommonOptions& common) { return chat(*arguments, common); }};
  arguments->variant.add_options(command);
  arguments->search.add_options(command, SearchArguments::Results::kOne);
  arguments->session.add_options(command);
  return command;
}

}  // namespace ferrule::cli
