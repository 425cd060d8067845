#include "cli/core/session_arguments.h"

#include <algorithm>
#include <array>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

constexpr const char* kProviderGroup = "Providers (each option is for the --provider before it)";

struct PlacementFlag {
  const char* key;
  const char* placeholder;
  const char* help;
  bool is_list = false;  ///< Whether giving it again adds to it.
};

constexpr auto kPlacementFlags = std::to_array<PlacementFlag>({
    {"block_nodes", "0-3,5,NAME", "Keep nodes off it, by position in the file or by name", true},
    {"block_ops", "Tanh,Mul", "Keep operators off it", true},
    {"block_tensors", "NAME,...", "Keep off it every node that reads one of these", true},
    {"min_ops", "N", "Leave partitions of fewer nodes to the CPU"},
    {"max_partitions", "N", "Fail if there would be more, and say what splits the graph"},
    {"strict", "", "Fail if it is missing, or if any node would fall back"},
    {"max_shapes", "batch=32", "Compile ahead for these sizes, and refuse larger ones", true},
    {"buckets", "batch=1|4|32", "Compile ahead for each of these sizes", true},
    {"pad_values", "mask=0", "Vouch that padding an input with this value is safe", true},
});

}  // namespace

void SessionArguments::add_options(Command& command) {
  const auto set_level = [this](const std::string& text) {
    const std::string level = parse_choice(text, {"none", "basic", "all"});
    optimization_ = level == "none"    ? FERRULE_OPTIMIZE_NONE
                    : level == "basic" ? FERRULE_OPTIMIZE_BASIC
                                       : FERRULE_OPTIMIZE_ALL;
  };
  command.options.push_back({"--optimization", "LEVEL", "none, basic or all (default)", set_level});
  command.options.push_back({"--disable-rewrite", "NAME", "Leave out one rewrite; may be repeated",
                             append_text(disabled_rewrites_), Option::kRepeated});
  command.options.push_back(
      {"--provider", "NAME", "Where to run: a name from `ferrule providers`, or a library's path",
       [this](const std::string& name) { add_provider(name); }, Option::kInOrder, kProviderGroup});
  add_device_options(command);
  for (const PlacementFlag& flag : kPlacementFlags) {
    std::string name = fmt::format("--{}", flag.key);
    std::replace(name.begin(), name.end(), '_', '-');
    const auto take = [this, &flag](const std::string& value) {
      set(flag.key, *flag.placeholder == '\0' ? "1" : value, flag.is_list);
    };
    command.options.push_back(
        {name, flag.placeholder, flag.help, take, Option::kInOrder, kProviderGroup});
  }
}

void SessionArguments::add_device_options(Command& command) {
  const auto take = [this](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
      fail_usage("\"{}\" should be like device=GPU", text);
    }
    const std::string_view whole = text;
    set(std::string(trim(whole.substr(0, equals))), std::string(trim(whole.substr(equals + 1))),
        false);
  };
  command.options.push_back({"--provider-option", "KEY=VALUE", "An option of its own", take,
                             Option::kInOrder, kProviderGroup});
  command.options.push_back({"--isolate", "", "Run it in a helper process",
                             [this](const std::string&) { set("isolate", "1", false); },
                             Option::kInOrder, kProviderGroup});
}

void SessionArguments::add_provider(const std::string& name) {
  if (name.empty()) {
    fail_usage("the name is empty");
  }
  // Options that come ahead of the first provider are its own.
  (has_providers() || providers_.empty() ? providers_.emplace_back() : providers_[0]).name = name;
}

void SessionArguments::set(const std::string& key, const std::string& value, bool is_list) {
  auto& options = (providers_.empty() ? providers_.emplace_back() : providers_.back()).options;
  const auto earlier = std::find_if(options.begin(), options.end(),
                                    [&](const auto& option) { return option.first == key; });
  if (earlier == options.end()) {
    options.emplace_back(key, value);
  } else {
    earlier->second = is_list ? earlier->second + "," + value : value;
  }
}

SessionOptions SessionArguments::make() const {
  if (!providers_.empty() && !has_providers()) {
    fail_usage("\"{}\" is an option of a provider, but no --provider is given",
               providers_[0].options[0].first);
  }
  SessionOptions options;
  options.set_optimization(optimization_);
  for (const Provider& provider : providers_) {
    options.add_provider(provider.name, provider.options);
  }
  for (const std::string& rewrite : disabled_rewrites_) {
    try {
      options.disable_rewrite(rewrite);
    } catch (const Error& error) {
      fail_usage("--disable-rewrite: {}", error.what());
    }
  }
  return options;
}

}  // namespace ferrule::cli
