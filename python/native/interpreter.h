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
/// sleeps here until the process is gone. For the same reason the extension calls no Python code
/// during a run: that could give up the GIL and ask for it again.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

}  // namespace ferrule::python
