#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ferrule/provider.h"

// Finding and loading providers' libraries. They are looked for in the folders of
// FERRULE_PROVIDER_PATH, and then beside Ferrule's own library.

namespace ferrule {

struct ProviderFile {
  std::string name;
  std::string path;
};

bool is_provider_path(std::string_view name);

/// "openvino" for "OpenVINO", "OpenVINOExecutionProvider" or "lib/libferrule_openvino.so".
std::string short_provider_name(std::string_view name_or_path);

/// The libraries that can be asked for by name. Nothing is loaded.
std::vector<ProviderFile> installed_providers();

/// The real path of the library that a name or a path stands for.
std::string find_provider_library(std::string_view name_or_path);

/// Loads a library, and checks that it speaks this version of the interface. Fields that are newer
/// than the provider are null.
ferrule_provider load_provider_library(const std::string& path);

/// The names of those that a device with memory of its own needs, and the table lacks.
std::string missing_memory_functions(const ferrule_provider& table);

}  // namespace ferrule
