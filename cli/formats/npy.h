#pragma once

#include <string>
#include <string_view>

#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// Reads a .npy file in any byte order and either memory order. `wanted` matters only when NumPy
/// lacks that type: then raw elements of its size are taken as it, and numbers are converted to it.
Value read_npy(std::string_view file, ferrule_element_type wanted);

/// A type that NumPy lacks is widened to one that holds its values exactly.
std::string encode_npy(const Value& tensor);

}  // namespace ferrule::cli
