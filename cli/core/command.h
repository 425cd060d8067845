#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace ferrule::cli {

/// What every command accepts.
struct CommonOptions {
  bool json = false;
  size_t threads = 0;  ///< 0 leaves the choice to the library.
};

struct Option {
  /// `kInOrder` may be repeated, and is taken where it stands among the others of its kind.
  enum Count { kOptional, kRequired, kRepeated, kInOrder };

  std::string names;        ///< "-o,--output", or for a positional argument "MODEL".
  std::string placeholder;  ///< What the help calls the value. Empty for a flag.
  std::string help;
  std::function<void(const std::string&)> take;  ///< Throws `UsageError` for a bad value.
  Count count = kOptional;
  std::string group = "Options";
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;

  /// Called once the options have been taken. Returns the exit status.
  std::function<int(const CommonOptions&)> execute;
};

}  // namespace ferrule::cli
