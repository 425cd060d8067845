#pragma once

#include <string>

namespace ferrule {

/// The address of `symbol` in the library at `path`, which is loaded and never unloaded: its
/// threads and exit handlers may outlive any use of it. The error names a dependency that is
/// missing.
void* load_symbol(const std::string& path, const char* symbol);

/// The folder of the file that this code was loaded from.
std::string own_library_folder();

}  // namespace ferrule
