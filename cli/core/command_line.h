#pragma once

#include <vector>

#include "cli/core/command.h"

namespace ferrule::cli {

/// Executes the command that the arguments name, or prints the help or the version. Returns the
/// exit status.
int dispatch(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace ferrule::cli
