#pragma once

#include "base/logger.h"
#include "graph/model.h"
#include "onnx/reader.h"
#include "runtime/session_options.h"

namespace ferrule {

/// As `read_model`, for the part of the model that the source asks for.
Model read_slice(const Source& source, Team& team, Problems& problems);

/// Reads a model, applies the options that change what it means, and prepares it. `as_read` sees it
/// first, while it still has the file's nodes and names.
Model read_and_prepare(const Source& source, const SessionOptions& options, Team& team,
                       FunctionRef<void(Model&)> as_read);

void warn_of_newer_opset(const Metadata& metadata, const Logger& logger);

}  // namespace ferrule
