#include "run.h"

#include <utility>
#include <vector>

#include "values.h"

namespace ferrule::python {
namespace {

uint64_t run_count = 0;  // Guarded by the GIL.

/// One side of a run, as the C API takes it. It holds a reference to all that it points into,
/// because other threads may change the caller's dict and lists once the GIL is released.
class Arguments {
 public:
  /// Borrows the handle of `value`, a `Value`. With None, the handle is null.
  void add(nb::handle name, nb::handle value) {
    push(name, value, value.is_none() ? nullptr : nb::cast<const Value&>(value).get());
  }

  /// Takes `tensor`, which points into `array`.
  void add(nb::handle name, nb::handle array, Value tensor) {
    push(name, array, tensor.get());
    owners_.back().tensor = std::move(tensor);
  }

  /// Adds the entries of `feed`, unless it is anything but a dict of plain arrays and `Value`s.
  bool add_feed(nb::handle feed) {
    if (!PyDict_CheckExact(feed.ptr())) {
      return false;
    }
    reserve(nb::len(feed));
    for (const auto [name, object] : nb::borrow<nb::dict>(feed)) {
      if (Value tensor = wrap_if_plain(object)) {
        add(name, object, std::move(tensor));
      } else if (nb::isinstance<Value>(object)) {
        add(name, object);
      } else {
        return false;
      }
    }
    return true;
  }

  void add_outputs(const nb::list& names, nb::handle targets) {
    reserve(names.size());
    for (const nb::handle name : names) {
      add(name, targets.is_none() ? nb::none() : nb::object(targets[size()]));
    }
  }

  size_t size() const { return names_.size(); }
  const char* const* names() const { return names_.data(); }
  ferrule_value** handles() { return handles_.data(); }

  /// Converts the values that the run made.
  nb::list take_results() {
    for (size_t index = 0; index < size(); ++index) {
      if (owners_[index].object.is_none()) {
        owners_[index].tensor = Value(handles_[index]);
      }
    }
    nb::list results;
    for (Owner& owner : owners_) {
      results.append(owner.tensor ? to_python(std::move(owner.tensor)) : nb::none());
    }
    return results;
  }

 private:
  struct Owner {
    Utf8 name;
    nb::object object;
    Value tensor;
  };

  void reserve(size_t count) {
    owners_.reserve(count);
    names_.reserve(count);
    handles_.reserve(count);
  }

  void push(nb::handle name, nb::handle object, ferrule_value* handle) {
    owners_.push_back({Utf8(name), nb::borrow(object), Value()});
    names_.push_back(owners_.back().name.c_str());
    handles_.push_back(handle);
  }

  std::vector<Owner> owners_;
  std::vector<const char*> names_;
  std::vector<ferrule_value*> handles_;
};

/// An asynchronous run. Python meets it only once it has finished.
struct FinishedRun {
  FinishedRun() = default;
  FinishedRun(const FinishedRun&) = delete;
  FinishedRun& operator=(const FinishedRun&) = delete;

  /// Raises if the run failed. Call it once.
  nb::list results() {
    check(std::exchange(status, nullptr));
    ++run_count;
    return outputs.take_results();
  }

  nb::object session;
  nb::object options;
  nb::object callback;
  Arguments inputs;
  Arguments outputs;
  ferrule_status* status = nullptr;
  PyObject* self = nullptr;  ///< The reference that the library holds.
};

void finish_async(void* user, ferrule_status* status) noexcept {
  auto& run = *static_cast<FinishedRun*>(user);
  run.status = status;
  with_gil([&] {
    discard(PyObject_CallOneArg(run.callback.ptr(), run.self), run.callback.ptr());
    Py_DECREF(run.self);
  });
}

}  // namespace

nb::object run(const Session& session, const nb::list& output_names, nb::handle feed,
               const RunOptions* options, nb::handle targets) {
  Arguments inputs;
  if (!inputs.add_feed(feed)) {
    return nb::none();
  }
  Arguments outputs;
  outputs.add_outputs(output_names, targets);
  {
    const WithoutGil released;
    check(ferrule_session_run(session.get(), options == nullptr ? nullptr : options->get(),
                              inputs.names(), inputs.handles(), inputs.size(), outputs.names(),
                              outputs.handles(), outputs.size()));
  }
  ++run_count;
  return outputs.take_results();
}

void run_async(nb::handle session, const nb::list& output_names, nb::handle feed,
               nb::handle options, nb::handle callback) {
  nb::object object = nb::type<FinishedRun>()();
  auto& run = nb::cast<FinishedRun&>(object);
  if (!run.inputs.add_feed(feed)) {
    throw nb::type_error("expected a dict of values");
  }
  run.outputs.add_outputs(output_names, nb::none());
  run.session = nb::borrow(session);
  run.options = nb::borrow(options);
  run.callback = nb::borrow(callback);
  const ferrule_session* handle = nb::cast<const Session&>(session).get();
  const ferrule_run_options* run_options =
      options.is_none() ? nullptr : nb::cast<const RunOptions&>(options).get();
  run.self = object.inc_ref().ptr();
  ferrule_status* status = nullptr;
  {
    const WithoutGil released;
    status = ferrule_session_run_async(
        handle, run_options, run.inputs.names(), run.inputs.handles(), run.inputs.size(),
        run.outputs.names(), run.outputs.handles(), run.outputs.size(), finish_async, &run);
  }
  if (status != nullptr) {
    object.dec_ref();
  }
  check(status);
}

void bind_finished_run(nb::module_& module) {
  nb::class_<FinishedRun>(module, "FinishedRun")
      .def(nb::init<>())
      .def("results", &FinishedRun::results);
}

uint64_t completed_runs() {
  return run_count;
}

}  // namespace ferrule::python
