#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/core/command.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// How a model is to be loaded: its providers, their options, and the rewrites.
class SessionArguments {
 public:
  /// Adds --provider and the options that go with it. This object must outlive the command.
  void add_options(Command& command);

  /// Only --provider-option and --isolate, for a command that names its provider otherwise.
  void add_device_options(Command& command);

  void add_provider(const std::string& name);
  bool has_providers() const { return !providers_.empty() && !providers_[0].name.empty(); }

  /// Throws `UsageError` for an option that has no provider.
  SessionOptions make() const;

 private:
  struct Provider {
    std::string name;  // Empty while only options have been given.
    std::vector<std::pair<std::string, std::string>> options;
  };

  void set(const std::string& key, const std::string& value, bool is_list);

  std::vector<Provider> providers_;
  std::vector<std::string> disabled_rewrites_;
  ferrule_optimization optimization_ = FERRULE_OPTIMIZE_ALL;
};

}  // namespace ferrule::cli
