#pragma once

#include "interpreter.h"

namespace ferrule::python {

/// Adds `Session`, and the classes that it is loaded and run with.
void bind_session(nb::module_& module);

}  // namespace ferrule::python
