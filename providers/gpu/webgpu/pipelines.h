#pragma once

#include <memory>
#include <vector>

#include "context.h"

// Compiling and running kernels. The caller holds the context's lock.

namespace ferrule::gpu::webgpu {

std::unique_ptr<Program> create_pipeline(Context& context, const Source& source);

/// WebGPU submits a command buffer only once. What can be kept is all that goes into it: the
/// parameters on the device, and a bind group for each command.
std::unique_ptr<Recording> prepare_dispatches(Context& context,
                                              const std::vector<Command>& commands);

}  // namespace ferrule::gpu::webgpu
