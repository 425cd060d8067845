#pragma once

#include <map>
#include <string>

#include "ferrule/provider.h"

// A provider that forwards each call to another, which runs in a helper process.
//
// Its memory is always a device's own. For a provider that works in host memory, a buffer is mapped
// in both processes, so only a run crosses over. For any other, it is the provider's buffer.

namespace ferrule::isolation {

/// Takes "isolate" and "isolate_timeout" out of a provider's options. If they ask for isolation,
/// returns true, and adds what the proxy's `open` needs to know in their place.
bool prepare_options(std::map<std::string, std::string>& options, const std::string& library);

/// A table that is good for opening a device.
ferrule_provider proxy_table(const char* name);

bool is_proxy(const ferrule_provider& table);

/// The table for a device that a proxy has opened, with the name and the optional functions of the
/// provider behind it. It is valid until the device is closed.
ferrule_provider table_of(ferrule_device* device);

}  // namespace ferrule::isolation
