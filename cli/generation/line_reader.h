#pragma once

#include <optional>
#include <string>

namespace ferrule::cli {

/// Whether a person is at standard input and output.
bool is_interactive();

/// The next message from standard input, or nothing at its end. A line that ends in a backslash
/// goes on in the next. On a terminal there are a prompt, line editing and history, Ctrl-C
/// drops what has been typed, and pasted lines make one message.
std::optional<std::string> read_message();

}  // namespace ferrule::cli
