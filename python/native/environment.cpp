#include "environment.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "ferrule/ferrule.hpp"

namespace ferrule::python {
namespace {

void forward_log(void* callable, ferrule_log_level level, const char* message) noexcept {
  with_gil([&] {
    PyObject* text =
        PyUnicode_DecodeUTF8(message, std::ssize(std::string_view(message)), "replace");
    auto* function = static_cast<PyObject*>(callable);
    discard(PyObject_CallFunction(function, "iN", static_cast<int>(level), text), function);
  });
}

void drop_log(void* /*user*/, ferrule_log_level /*level*/, const char* /*message*/) {}

/// With None, as the interpreter exits, nothing is logged: it was not meant for standard error.
void set_log_callback(const Environment& environment, nb::handle callable) {
  const ferrule_log_callback callback = callable.is_none() ? drop_log : forward_log;
  const WithoutGil released;  // The call waits for a running callback, which needs the GIL.
  environment.set_log_callback(callback, callable.ptr());
}

/// Runs Python's signal handlers, which only the main thread may. An exception that one raises
/// stays pending, and takes the place of the library's error.
bool run_signal_handlers(void* /*user*/) noexcept {
  bool raised = false;
  if (gettid() == getpid()) {
    with_gil([&] { raised = PyErr_CheckSignals() != 0; });
  }
  return raised;
}

void* start_python_thread(void* callable, void (*entry)(void*), void* argument) noexcept {
  PyObject* thread = nullptr;
  with_gil([&] {
    const auto work = [entry, argument] {
      const WithoutGil released;
      entry(argument);
    };
    auto* function = static_cast<PyObject*>(callable);
    PyObject* bound = nb::cpp_function(work).release().ptr();
    thread = PyObject_CallFunction(function, "N", bound);
    if (thread == nullptr || thread == Py_None) {
      discard(std::exchange(thread, nullptr), function);
    }
  });
  return thread;
}

/// A finalising interpreter would never let the thread end, so then it is not waited for.
void join_python_thread(void* /*user*/, void* handle) noexcept {
  with_gil([&] {
    auto* thread = static_cast<PyObject*>(handle);
    discard(PyObject_CallMethod(thread, "join", nullptr), thread);
    Py_DECREF(thread);
  });
}

void construct_environment(ReleasedWithoutGil<Environment>* self, size_t threads,
                           const std::vector<int>& cpus, bool never_spin, bool flush_denormals,
                           size_t memory_limit, nb::handle start_thread) {
  new (self) ReleasedWithoutGil<Environment>(
      ferrule_env_options{.threads = threads,
                          .cpus = cpus.empty() ? nullptr : cpus.data(),
                          .cpu_count = cpus.size(),
                          .never_spin = never_spin,
                          .flush_denormals = flush_denormals,
                          .memory_limit = memory_limit,
                          .start_thread = start_thread.is_none() ? nullptr : start_python_thread,
                          .join_thread = start_thread.is_none() ? nullptr : join_python_thread,
                          .interrupted = run_signal_handlers,
                          .user = start_thread.ptr()});
}

}  // namespace

void bind_environment(nb::module_& module) {
  const nb::class_<Environment> base(module, "_Environment");
  nb::class_<ReleasedWithoutGil<Environment>, Environment>(module, "Environment",
                                                           nb::is_weak_referenceable())
      .def("__init__", &construct_environment, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::keep_alive<1, 7>())
      .def("threads", &Environment::threads)
      .def("memory", [](const Environment& self,
                        int counter) { return self.memory(ferrule_memory_counter(counter)); })
      .def("instruction_set", &Environment::instruction_set)
      .def("set_log_level",
           [](const Environment& self, int level) { self.set_log_level(ferrule_log_level(level)); })
      .def("set_log_callback", &set_log_callback, nb::arg().none());
}

}  // namespace ferrule::python
