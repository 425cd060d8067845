#pragma once

#include "interpreter.h"

namespace ferrule::python {

void bind_environment(nb::module_& module);

}  // namespace ferrule::python
