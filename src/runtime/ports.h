#pragma once

#include <map>
#include <string>

#include "graph/model.h"

// A model's inputs and outputs, as its callers meet them.

namespace ferrule {

/// Sizes for input dimensions, by their name or by their denotation.
struct FixedDimensions {
  std::map<std::string, int64_t> by_name;
  std::map<std::string, int64_t> by_denotation;
};

/// Call before the graph is prepared.
void fix_dimensions(Model& model, const FixedDimensions& fixed);

/// Fills in what the file does not declare of its outputs and inference has found.
void complete_outputs(Model& model);

/// Throws unless the datum is of the kind, element type and shape that the input declares.
void check_input(const Port& port, const Datum& datum);

}  // namespace ferrule
