/// The tools of ferrule/diagnose.h.
#pragma once

#include "interpreter.h"

namespace ferrule::python {

void bind_diagnose(nb::module_& module);

}  // namespace ferrule::python
