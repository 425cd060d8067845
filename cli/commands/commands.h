#pragma once

#include "cli/core/command.h"

// Each command is one file in this folder, a line here, and an entry in main's list.
namespace ferrule::cli {

Command run_command();
Command inspect_command();
Command bench_command();
Command explain_command();
Command verify_command();
Command providers_command();
Command generate_command();
Command chat_command();
Command transcribe_command();
Command tokenize_command();

}  // namespace ferrule::cli
