#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/inputs/image_options.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// One input's worth of a file. What it becomes can depend on the input that it goes to.
struct InputEntry {
  std::string key;             ///< The name that the file gives it, if any.
  bool key_is_a_hint = false;  ///< Tools leave stale names in .pb files.
  std::string origin;          ///< Its place, for messages.
  std::function<Value(const ferrule_port&)> read;
};

/// `numpy.savez` calls the arrays that it is given without names arr_0, arr_1 and so on.
bool is_unnamed(const InputEntry& entry);

/// Opens a .npy, .npz, .pb, JSON or image file, telling which by its content or else its
/// extension. `target` is the input that the user gave the file to, or null.
std::vector<InputEntry> open_input_file(const std::string& path, const ferrule_port* target,
                                        const ImageArguments& image);

}  // namespace ferrule::cli
