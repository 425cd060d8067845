#include "session.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "ferrule/ferrule.hpp"
#include "run.h"
#include "values.h"

namespace ferrule::python {
namespace {

std::string name_of(nb::handle text) {
  return Utf8(text).c_str();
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
  return to_str(session.explain(ferrule_report_format(format), named_values(feed)));
}

}  // namespace

void bind_session(nb::module_& module) {
  bind_source(module);
  bind_options(module);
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

}  // namespace ferrule::python
