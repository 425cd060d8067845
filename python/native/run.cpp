#include "run.h"

#include <vector>

#include "values.h"

namespace ferrule::python {
namespace {

uint64_t run_count = 0;  // Guarded by the GIL.

/// One side of a run, as the C API takes it. It holds a reference to all that it points into,
/// because other threads may change the caller's dict and lists once the GIL is released.
class Arguments {
 public:
  explicit Arguments(size_t count) {
    owners_.reserve(count);
    names_.reserve(count);
    handles_.reserve(count);
  }

  /// Borrows the handle of `value`, a `Value`. With None, the handle is null.
  void add(nb::handle name, nb::handle value) {
    push(name, value, value.is_none() ? nullptr : nb::cast<const Value&>(value).get());
  }

  /// Takes `tensor`, which points into `array`.
  void add(nb::handle name, nb::handle array, Value tensor) {
    push(name, array, tensor.get());
    owners_.back().tensor = std::move(tensor);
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

  void push(nb::handle name, nb::handle object, ferrule_value* handle) {
    owners_.push_back({Utf8(name), nb::borrow(object), Value()});
    names_.push_back(owners_.back().name.c_str());
    handles_.push_back(handle);
  }

  std::vector<Owner> owners_;
  std::vector<const char*> names_;
  std::vector<ferrule_value*> handles_;
};

}  // namespace

nb::object run(const Session& session, const nb::list& output_names, nb::handle feed,
               const RunOptions* options, nb::handle targets) {
  if (!PyDict_CheckExact(feed.ptr())) {
    return nb::none();
  }
  Arguments inputs(nb::len(feed));
  for (const auto [name, object] : nb::borrow<nb::dict>(feed)) {
    if (Value tensor = wrap_if_plain(object)) {
      inputs.add(name, object, std::move(tensor));
    } else if (nb::isinstance<Value>(object)) {
      inputs.add(name, object);
    } else {
      return nb::none();
    }
  }
  Arguments outputs(output_names.size());
  for (const nb::handle name : output_names) {
    outputs.add(name, targets.is_none() ? nb::none() : nb::object(targets[outputs.size()]));
  }
  {
    const WithoutGil released;
    check(ferrule_session_run(session.get(), options == nullptr ? nullptr : options->get(),
                              inputs.names(), inputs.handles(), inputs.size(), outputs.names(),
                              outputs.handles(), outputs.size()));
  }
  ++run_count;
  return outputs.take_results();
}

uint64_t completed_runs() {
  return run_count;
}

}  // namespace ferrule::python
