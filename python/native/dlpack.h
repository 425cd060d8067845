#pragma once

#include "interpreter.h"

namespace ferrule::python {

/// DLPack in both directions. NumPy's own support lacks the narrow floats and raw capsules.
void bind_dlpack(nb::module_& module);

}  // namespace ferrule::python
