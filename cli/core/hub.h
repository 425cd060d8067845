#pragma once

#include <string>

namespace ferrule::cli {

/// The local path of a file. For "hf:OWNER/REPO[/FILE]" that is its place in the Hugging Face
/// cache, which the hub's Python client fills; any other name is a path already.
std::string locate(const std::string& name);

/// As `locate`, but for "hf:" it fetches the tokenizer that goes with the file or the repository.
std::string locate_tokenizer(const std::string& name);

}  // namespace ferrule::cli
