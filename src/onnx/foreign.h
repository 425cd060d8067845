#pragma once

#include <optional>
#include <string>

#include "base/file.h"

namespace ferrule::onnx {

/// If the bytes look like something that people mistake for a model, says what it is and what to
/// do: "it is a Git LFS pointer ...". Only for bytes that failed to load, since it is a guess.
std::optional<std::string> describe_foreign(Contents& contents);

}  // namespace ferrule::onnx
