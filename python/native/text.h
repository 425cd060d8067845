#pragma once

#include "interpreter.h"

namespace ferrule::python {

/// Adds `Tokenizer` and `TokenStream`.
void bind_text(nb::module_& module);

}  // namespace ferrule::python
