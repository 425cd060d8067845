#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/formats/zip.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// The .npy files in a .npz file, each under its key.
std::vector<ZipMember> read_npz(std::string_view file);

/// A sequence is saved as NAME/0, NAME/1 and so on, and a map as NAME/keys and NAME/values. An
/// optional that holds nothing is left out.
std::string encode_npz(std::span<const std::string> names, std::span<const Value> values);

}  // namespace ferrule::cli
