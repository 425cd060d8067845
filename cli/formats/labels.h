#pragma once

#include <string>
#include <vector>

namespace ferrule::cli {

/// The names of a classifier's classes, in order. The file holds one to a line, or is JSON: a list,
/// an object from each number to its name, or a Hugging Face config.json.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace ferrule::cli
