#pragma once

#include "interpreter.h"

namespace ferrule::python {

void bind_generation(nb::module_& module);

}  // namespace ferrule::python
