#pragma once

#include <span>
#include <string_view>

#include "provider/library_device.h"

namespace ferrule::conformance {

struct MemoryCheck {
  std::string_view name;
  void (*run)(const LibraryDevice& device);  ///< Throws if the device is at fault.
};

std::span<const MemoryCheck> memory_checks();

}  // namespace ferrule::conformance
