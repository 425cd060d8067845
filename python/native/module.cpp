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
#include "run.h"
#include "text.h"
#include "values.h"

namespace ferrule::python {
namespace {

std::string name_of(nb::handle text) {
  return Utf8(text).c_str();
}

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

std::span<const std::byte> bytes_of(const nb::memoryview& view) {
  const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view.ptr());
  if (PyBuffer_IsContiguous(buffer, 'C') == 0) {
    throw nb::buffer_error("expected contiguous bytes");
  }
  return {static_cast<const std::byte*>(buffer->buf), static_cast<size_t>(buffer->len)};
}

void bind_source(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def_static("from_path", [](nb::handle path) { return Source::from_path(name_of(path)); })
      .def_static(
          "from_memory",
          [](const nb::memoryview& bytes) { return Source::from_memory(bytes_of(bytes)); },
          nb::keep_alive<0, 1>())
      .def(
          "add_external_data",
          [](Source& self, nb::handle location, const nb::memoryview& bytes) {
            self.add_external_data(name_of(location), bytes_of(bytes));
          },
          nb::keep_alive<1, 3>())
      .def("set_data_folder",
           [](Source& self, nb::handle folder) { self.set_data_folder(name_of(folder)); })
      .def("add_input", [](Source& self, nb::handle name) { self.add_input(name_of(name)); })
      .def("add_output", [](Source& self, nb::handle name) { self.add_output(name_of(name)); })
      .def("add_initializer", [](Source& self, nb::handle name, const Value& tensor) {
        self.add_initializer(name_of(name), tensor);
      });
}

void add_provider(SessionOptions& self, nb::handle name, const nb::dict& options) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto [key, value] : options) {
    pairs.emplace_back(name_of(key), name_of(value));
  }
  self.add_provider(name_of(name), pairs);
}

void bind_options(nb::module_& module) {
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def(nb::init<>())
      .def("set_threads", &SessionOptions::set_threads)
      .def("set_private_pool", &SessionOptions::set_private_pool)
      .def("set_branches", &SessionOptions::set_branches)
      .def("set_never_spin", &SessionOptions::set_never_spin)
      .def("set_flush_denormals", &SessionOptions::set_flush_denormals)
      .def("set_fingerprinting", &SessionOptions::set_fingerprinting)
      .def("stop_with", &SessionOptions::stop_with)
      .def("set_seed", &SessionOptions::set_seed)
      .def("disable_rewrite", &SessionOptions::disable_rewrite)
      .def("add_provider", &add_provider)
      .def("set_optimization",
           [](SessionOptions& self, int level) {
             self.set_optimization(ferrule_optimization(level));
           })
      .def("fix_dimension", [](SessionOptions& self, nb::handle name,
                               int64_t size) { self.fix_dimension(name_of(name), size); })
      .def("fix_denotation", [](SessionOptions& self, nb::handle denotation, int64_t size) {
        self.fix_denotation(name_of(denotation), size);
      });

  nb::class_<Profile>(module, "Profile")
      .def(nb::init<>())
      .def("trace_json", [](const Profile& self) { return to_str(self.trace_json()); });

  nb::class_<RunOptions>(module, "RunOptions", nb::is_weak_referenceable())
      .def(nb::init<>())
      .def("set_cancelled", &RunOptions::set_cancelled)
      .def("set_timeout", &RunOptions::set_timeout)
      .def("set_profile", &RunOptions::set_profile, nb::keep_alive<1, 2>());
}

/// Sizes, names, and None where a dimension has neither. None if the rank is unknown.
nb::object shape_of(const ferrule_port& port) {
  if (port.rank < 0) {
    return nb::none();
  }
  nb::list shape;
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    if (port.shape[axis] >= 0) {
      shape.append(port.shape[axis]);
    } else {
      const char* name = port.dimension_names[axis];
      shape.append(name == nullptr ? nb::none() : to_str(name));
    }
  }
  return shape;
}

nb::list ports_of(const Session& session, int role) {
  nb::list ports;
  for (const ferrule_port& port : session.ports(ferrule_port_role(role))) {
    ports.append(nb::make_tuple(to_str(port.name), port.type, static_cast<int>(port.kind),
                                static_cast<int>(port.element_type), shape_of(port)));
  }
  return ports;
}

nb::object explain(const Session& session, int format, const nb::dict& feed) {
  NamedValues inputs;
  for (const auto [name, value] : feed) {
    inputs.add(name_of(name), nb::cast<const Value&>(value));
  }
  return to_str(session.explain(ferrule_report_format(format), inputs));
}

void bind_session(nb::module_& module) {
  const nb::class_<Session> base(module, "_Session");
  nb::class_<ReleasedWithoutGil<Session>, Session>(module, "Session")
      .def(nb::init<const Environment&, const Source&, const SessionOptions&>(),
           nb::call_guard<WithoutGil>(), nb::keep_alive<1, 2>())
      .def("fingerprint", &Session::fingerprint)
      .def("ports", &ports_of)
      .def("providers", &Session::providers)
      .def("explain", &explain)
      .def(
          "create_tensor",
          [](const Session& self, const std::string& provider, int type,
             const std::vector<int64_t>& shape) {
            return self.create_tensor(provider, static_cast<ferrule_element_type>(type), shape);
          },
          nb::call_guard<WithoutGil>())
      .def("metadata_json", [](const Session& self) { return to_str(self.metadata_json()); })
      .def("run", &run, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("run_async", &run_async, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  bind_finished_run(module);
  module.def("completed_runs", &completed_runs);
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
  bind_source(module);
  bind_options(module);
  bind_session(module);
  bind_text(module);
  bind_generation(module);
  bind_diagnose(module);
}

}  // namespace ferrule::python
