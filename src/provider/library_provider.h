#pragma once

#include <memory>

#include "provider/library_device.h"
#include "provider/provider.h"

namespace ferrule {

/// The internal interface, in terms of provider.h.
std::unique_ptr<Provider> make_library_provider(std::shared_ptr<const LibraryDevice> device);

}  // namespace ferrule
