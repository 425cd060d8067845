/// Values to and from Python objects.
#pragma once

#include <span>

#include "ferrule/ferrule.hpp"
#include "interpreter.h"

namespace ferrule::python {

/// A tensor over the memory of `object`, if that is an array of one of NumPy's own numeric types,
/// laid out as Ferrule reads it. Otherwise a value with no handle.
Value wrap_if_plain(nb::handle object);

/// Refers to the `Value`s of a dict by name.
NamedValues named_values(const nb::dict& values);

/// An array, a list, a dict or None. Arrays of numbers take over the value's memory.
nb::object to_python(Value value);

/// An array over `data`, which `owner` keeps valid.
nb::object array_over(ferrule_element_type type, std::span<const int64_t> shape, void* data,
                      nb::handle owner);

void bind_values(nb::module_& module);

}  // namespace ferrule::python
