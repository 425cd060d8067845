/// Small tools for working with the interpreter.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace ferrule::python {

namespace nb = nanobind;

/// Owns the new reference that a CPython function returned, or throws the error that it set.
inline nb::object own(PyObject* object) {
  if (object == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(object);
}

/// Bytes that are not UTF-8 become lone surrogates, as in file names, and `Utf8` restores them.
nb::object to_str(std::string_view text);

/// The bytes of a `str` or `bytes` object, which it keeps alive.
class Utf8 {
 public:
  explicit Utf8(nb::handle text);

  std::string_view view() const { return view_; }

  /// Throws if a zero within the text would cut it short.
  const char* c_str() const;

 private:
  nb::object owner_;
  std::string_view view_;
};

/// Lets other Python threads run during its lifetime.
///
/// Once the interpreter is finalising, CPython before 3.14 ends a thread that asks for the GIL by
/// unwinding its stack, which C++ frames that hold Python objects cannot survive. Such a thread
/// sleeps here until the process is gone. For the same reason, Python code is called during a run
/// only through `with_gil`.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// A class of the C++ API whose handle is released without the GIL. The release may wait for the
/// threads of a pool, and they for the GIL.
template <typename Base>
struct ReleasedWithoutGil : Base {
  using Base::Base;

  ~ReleasedWithoutGil() {
    const WithoutGil released;
    const Base last(this->release());
  }
};

/// Calls `body` with the GIL, from any thread, and keeps an exception that the thread has pending.
/// Once the interpreter is finalising it does nothing, or else sleeps as `WithoutGil` does. So
/// `body` must hold no C++ object with a destructor while it calls Python code.
void with_gil(void (*body)(void*), void* argument) noexcept;

template <typename Body>
void with_gil(Body body) noexcept {
  with_gil([](void* erased) { (*static_cast<Body*>(erased))(); }, &body);
}

/// Drops the result of a call of `callable` that has nobody to raise to, or reports its failure.
inline void discard(PyObject* result, PyObject* callable) {
  if (result == nullptr) {
    PyErr_WriteUnraisable(callable);
  }
  Py_XDECREF(result);
}

}  // namespace ferrule::python
