#pragma once

#include <nanobind/nanobind.h>

// NumPy's table of functions is shared by the whole extension. module.cpp defines and fills it.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ferrule_numpy_api
#ifndef FERRULE_DEFINE_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
