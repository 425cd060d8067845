// The only file that knows CLI11, which is slow to compile.
#include "cli/core/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

constexpr int kMostThreads = 1024;

std::vector<Option> common_options(CommonOptions& common) {
  std::vector<Option> options = {
      {"--json", "", "Print the result as JSON", set_flag(common.json)},
      {"-t,--threads", "N", "Threads to use (default: every usable core)",
       [&](const std::string& value) { common.threads = parse_integer(value, 0, kMostThreads); }},
      {"-v,--verbose", "", "Say more on standard error",
       [](const std::string&) { set_verbosity(Verbosity::kVerbose); }},
      {"-q,--quiet", "", "Print nothing but errors on standard error",
       [](const std::string&) { set_verbosity(Verbosity::kQuiet); }},
  };
  for (Option& option : options) {
    option.group = "Common options";
  }
  return options;
}

void add_option(CLI::App& app, const Option& option) {
  const bool positional = !option.names.starts_with('-');
  if (!positional && option.placeholder.empty()) {
    const auto take = [take = option.take] { take(""); };
    app.add_flag_callback(option.names, take, option.help)
        ->group(option.group)
        ->trigger_on_parse(option.count == Option::kInOrder);
    return;
  }
  const auto take_each = [option](const CLI::results_t& values) {
    try {
      std::for_each(values.begin(), values.end(), option.take);
    } catch (const UsageError& error) {
      fail_usage("{}: {}", split(option.names, ",").back(), error.what());
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.names, CLI::callback_t(take_each), option.help);
  added->type_name(option.placeholder)->required(option.count == Option::kRequired);
  if (!positional) {
    added->group(option.group)->take_all()->trigger_on_parse(option.count == Option::kInOrder);
  } else if (option.count == Option::kRepeated) {
    added->expected(1, -1)->allow_extra_args();
  }
}

void describe(CLI::App& app, const std::vector<Option>& options,
              const std::vector<std::string>& examples, CommonOptions& common) {
  for (const std::vector<Option>& list : {options, common_options(common)}) {
    for (const Option& option : list) {
      add_option(app, option);
    }
  }
  app.set_version_flag("--version", fmt::format("ferrule {}", version()), "Print the version")
      ->group("Common options");
  app.set_help_flag("-h,--help", "Print this help")->group("Common options");
  app.footer(fmt::format("Examples:\n  {}\n\nExit status: 0 done, 1 failed, 2 wrong usage.",
                         join(examples, "\n  ")));
}

/// Says what is wrong with arguments that name no command.
std::string describe_missing_command(const CLI::App& app, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) {
    names.push_back(command.name);
  }
  const std::vector<std::string> rest = app.remaining();
  return fmt::format("{}; the commands are {}",
                     rest.empty() ? "no command given" : '"' + rest[0] + "\" is not a command",
                     join(names, ", "));
}

}  // namespace

int dispatch(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CommonOptions common;
  CLI::App app("Runs, inspects, times and debugs ONNX models.", "ferrule");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  std::vector<std::string> examples;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->group("Commands");
    describe(*parser, command.options, command.examples, common);
    examples.push_back(command.examples.front());
  }
  describe(app, {}, examples, common);
  app.require_subcommand(1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return kExitSuccess;
  } catch (const CLI::CallForVersion& request) {
    print_line(request.what());
    return kExitSuccess;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) {
      fail_usage("{}\nTry \"ferrule --help\".", describe_missing_command(app, commands));
    }
    fail_usage("{}\nTry \"ferrule {} --help\".", error.what(),
               app.get_subcommands()[0]->get_name());
  }
  const auto chosen = std::find_if(commands.begin(), commands.end(), [&](const Command& command) {
    return app.got_subcommand(command.name);
  });
  return chosen->execute(common);
}

}  // namespace ferrule::cli
