/// `ferrule._native`: the C++ API as Python classes. ferrule/_native.pyi describes them.
#define FERRULE_DEFINE_NUMPY_API
#include "numpy.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "diagnose.h"
#include "dlpack.h"
#include "environment.h"
#include "ferrule/ferrule.hpp"
#include "generate.h"
#include "interpreter.h"
#include "session.h"
#include "text.h"
#include "values.h"

namespace ferrule::python {
namespace {

/// Raises `Error(code, message)` for a failure of the library.
void bind_error(nb::module_& module) {
  const nb::handle type =
      own(PyErr_NewException("ferrule._native.Error", nullptr, nullptr)).release();
  module.attr("Error") = type;
  const auto translate = [](const std::exception_ptr& exception, void* payload) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      if (PyErr_Occurred() != nullptr) {
        return;  // A signal handler raised this, and that is what stopped the work.
      }
      const std::string_view what = error.what();
      const nb::object message =
          own(PyUnicode_DecodeUTF8(what.data(), std::ssize(what), "backslashreplace"));
      const nb::tuple arguments = nb::make_tuple(static_cast<int>(error.code()), message);
      PyErr_SetObject(static_cast<PyObject*>(payload), arguments.ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, module) {
  if (PyArray_ImportNumPyAPI() != 0) {
    throw nb::python_error();
  }
  // Objects that daemon threads hold at exit are never freed, and that is no fault.
  nb::set_leak_warnings(false);

  module.def("version", &version);
  module.def("provider_names", &provider_names);
  bind_error(module);
  bind_values(module);
  bind_dlpack(module);
  bind_environment(module);
  bind_session(module);
  bind_text(module);
  bind_generation(module);
  bind_diagnose(module);
}

}  // namespace ferrule::python
