#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/core/command.h"
#include "ferrule/generate.hpp"

namespace ferrule::cli {

/// The flags that steer a search, which follow llama.cpp's where it has them.
class SearchArguments {
 public:
  enum class Results { kOne, kSeveral };

  /// This object must outlive the command.
  void add_options(Command& command, Results results);

  /// The model's own settings with the flags laid over them. A bad value is a `UsageError`.
  Search make(const LanguageModel& model) const;

  /// -n, or -1 if it is not given.
  int64_t most_new_tokens() const;
  bool ignores_end() const { return ignores_end_; }

 private:
  std::map<std::string, double> values_;
  std::vector<std::string> stops_;
  bool asks_for_sampling_ = false;
  bool ignores_end_ = false;
};

}  // namespace ferrule::cli
