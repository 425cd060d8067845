#pragma once

#include <string>

#include "graph/model.h"
#include "onnx/reader.h"

// Descriptions in JSON. ferrule.h gives their fields.

namespace ferrule {

std::string describe_metadata(const Metadata& metadata);

/// Reads and prepares a model, and reports everything that would stop it from loading.
std::string inspect_model(const Source& source);

std::string describe_operators();

}  // namespace ferrule
