// ferrule providers: which providers can be used here, and whether one keeps to the interface.

#include <memory>

#include "cli/commands/commands.h"
#include "cli/core/failure.h"
#include "cli/core/model.h"
#include "cli/core/session_arguments.h"
#include "cli/reports/diagnosis.h"

namespace ferrule::cli {
namespace {

struct ProvidersArguments {
  SessionArguments session;
  bool checks = false;
};

int show_providers(const ProvidersArguments& arguments, const CommonOptions& common) {
  const SessionOptions options = arguments.session.make();
  const Environment environment = make_environment(common);
  const Diagnosis diagnosis = arguments.checks ? Diagnosis::of_conformance(environment, options)
                                               : Diagnosis::of_providers(environment, options);
  print_diagnosis(diagnosis, common);
  // On most machines some provider is unusable, which is no failure unless it was asked for.
  return diagnosis.passed() || !arguments.session.has_providers() ? kExitSuccess : kExitFailure;
}

}  // namespace

Command providers_command() {
  const auto arguments = std::make_shared<ProvidersArguments>();
  const auto choose = [arguments](const std::string& name) {
    if (arguments->session.has_providers()) {
      fail_usage("only one provider can be named");
    }
    arguments->session.add_provider(name);
  };
  const auto check = [arguments, choose](const std::string& name) {
    choose(name);
    arguments->checks = true;
  };
  Command command{
      .name = "providers",
      .summary = "List the providers and their devices, or check one",
      .examples = {"ferrule providers", "ferrule providers openvino --provider-option device=GPU",
                   "ferrule providers --check ./libferrule_mine.so"},
      .options = {{"NAME", "", "Show only this provider, by name or path", choose},
                  {"--check", "NAME", "Run the conformance kit on this provider", check}},
      .execute = [arguments](const CommonOptions& common) {
        return show_providers(*arguments, common);
      }};
  arguments->session.add_device_options(command);
  return command;
}

}  // namespace ferrule::cli
