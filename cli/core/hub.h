#pragma once

#include <string>
#include <vector>

namespace ferrule::cli {

/// The local path of a file. For "hf:OWNER/REPO[/FILE]" that is its place in the Hugging Face
/// cache, which the hub's Python client fills; any other name is a path already.
std::string locate(const std::string& name);

/// As `locate`, but for "hf:" it fetches the tokenizer that goes with the file or the repository.
std::string locate_tokenizer(const std::string& name);

/// The files of "hf:OWNER/REPO".
std::vector<std::string> list_hub_files(const std::string& name);

/// Fetches some of those, and returns the folder that holds them.
std::string fetch_hub_files(const std::string& name, const std::vector<std::string>& files);

}  // namespace ferrule::cli
