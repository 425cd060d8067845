#pragma once

#include <span>
#include <string>

#include "graph/model.h"

namespace ferrule {

/// Cuts a model, as it was read, down to the part from the tensors `inputs` to the tensors
/// `outputs`. An empty list stands for the model's own. A new input has the type that inference
/// gives it, or failing that the one among `annotations`, so a slice can leave out operators that
/// are not implemented.
void slice_model(Model& model, std::span<const Port> annotations,
                 std::span<const std::string> inputs, std::span<const std::string> outputs);

}  // namespace ferrule
