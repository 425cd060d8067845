#pragma once

#include <memory>

#include "provider/library_device.h"
#include "provider/provider.h"

namespace ferrule {

/// The device must outlive the result, which keeps none of the partition's weights.
std::unique_ptr<Executable> compile_in_library(const LibraryDevice& device,
                                               const Partition& partition, Team& team);

}  // namespace ferrule
