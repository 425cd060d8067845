#include "cli/generation/search_arguments.h"

#include <algorithm>
#include <array>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"

namespace ferrule::cli {
namespace {

constexpr const char* kSearchGroup = "Search (default: the model's own settings)";

struct SearchFlag {
  const char* names;
  const char* option;
  const char* placeholder;
  const char* help;
  bool means_sampling = false;
};

constexpr auto kSearchFlags = std::to_array<SearchFlag>({
    {"-n,--n-predict", "max_new_tokens", "N", "Generate at most N tokens; -1 for no limit"},
    {"--min-tokens", "min_new_tokens", "N", "Generate at least N"},
    {"--temp", "temperature", "X", "Sample at this temperature; 0 takes the likeliest token", true},
    {"--top-k", "top_k", "N", "Sample from the N likeliest; 0 for all", true},
    {"--top-p", "top_p", "X", "Sample from the likeliest that together have this share", true},
    {"--min-p", "min_p", "X", "Sample from those at least this likely, next to the best", true},
    {"-s,--seed", "random_seed", "N", "Seeds the sampling"},
    {"--repeat-penalty", "repetition_penalty", "X", "Above 1, makes repeated tokens less likely"},
    {"--no-repeat-ngram", "no_repeat_ngram_size", "N", "Never repeat N tokens in a row"},
    {"--beams", "num_beams", "N", "Search with N beams"},
    {"--length-penalty", "length_penalty", "X", "Above 0, makes beams favour longer results"},
});

constexpr SearchFlag kResultsFlag = {"--results", "num_return_sequences", "N",
                                     "Give N results, from beams or by sampling"};

/// Expands \n, \r, \t and \\. Any other backslash stays.
std::string expand_escapes(std::string_view text) {
  constexpr std::string_view kLetters = "nrt\\";
  constexpr std::string_view kMeanings = "\n\r\t\\";
  std::string expanded;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool may_escape = text[i] == '\\' && i + 1 < text.size();
    const size_t escape = may_escape ? kLetters.find(text[i + 1]) : std::string_view::npos;
    if (escape == std::string_view::npos) {
      expanded += text[i];
    } else {
      expanded += kMeanings[escape];
      ++i;
    }
  }
  return expanded;
}

}  // namespace

void SearchArguments::add_options(Command& command, Results results) {
  const auto add = [&](Option option) {
    option.group = kSearchGroup;
    command.options.push_back(std::move(option));
  };
  const auto add_flag = [&](const SearchFlag& flag) {
    add({flag.names, flag.placeholder, flag.help, [this, &flag](const std::string& text) {
           values_[flag.option] = parse_real(text);
           asks_for_sampling_ |= flag.means_sampling;
         }});
  };
  std::ranges::for_each(kSearchFlags, add_flag);
  if (results == Results::kSeveral) {
    add_flag(kResultsFlag);
  }
  add({"--stop", "TEXT", "End before this text, in which \\n is a line end; may be repeated",
       append_text(stops_), Option::kRepeated});
  add({"--ignore-eos", "", "Go on after an end token", set_flag(ignores_end_)});
}

Search SearchArguments::make(const LanguageModel& model) const {
  Search search(model);
  try {
    // Whoever asks for beams or for sampling means it, whichever the model would do by itself.
    if (asks_for_sampling_ || (values_.contains("num_beams") && values_.at("num_beams") > 1)) {
      search.set("do_sample", asks_for_sampling_ ? 1 : 0);
    }
    for (const auto& [name, value] : values_) {
      search.set(name, value);
    }
    for (const std::string& stop : stops_) {
      search.add_stop_string(expand_escapes(stop));
    }
  } catch (const Error& error) {
    fail_usage("{}", error.what());
  }
  if (ignores_end_) {
    search.set_end_tokens({});
  }
  return search;
}

int64_t SearchArguments::most_new_tokens() const {
  const auto found = values_.find("max_new_tokens");
  return found != values_.end() ? static_cast<int64_t>(found->second) : -1;
}

}  // namespace ferrule::cli
