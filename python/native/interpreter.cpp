#include "interpreter.h"

#include <chrono>
#include <thread>

#include "ferrule/ferrule.hpp"

namespace ferrule::python {
namespace {

[[noreturn]] void sleep_until_exit() {
  while (true) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

nb::object to_str(std::string_view text) {
  return own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

Utf8::Utf8(nb::handle text) : owner_(nb::borrow(text)) {
  if (PyUnicode_Check(text.ptr())) {
    Py_ssize_t size = 0;
    if (const char* cached = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
      view_ = {cached, static_cast<size_t>(size)};
      return;
    }
    PyErr_Clear();
    owner_ = own(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  } else if (!PyBytes_Check(text.ptr())) {
    nb::raise_type_error("expected a str, got %s", Py_TYPE(text.ptr())->tp_name);
  }
  view_ = {PyBytes_AS_STRING(owner_.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(owner_.ptr()))};
}

const char* Utf8::c_str() const {
  if (const size_t zero = view_.find('\0'); zero != std::string_view::npos) {
    throw Error(FERRULE_INVALID_ARGUMENT, "a name or path has a zero character after \"" +
                                              std::string(view_.substr(0, zero)) + "\"");
  }
  return view_.data();
}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    sleep_until_exit();
  }
}

void with_gil(void (*body)(void*), void* argument) noexcept {
  if (Py_IsInitialized() == 0) {
    return;
  }
  try {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    body(argument);
    if (type != nullptr) {
      PyErr_Restore(type, value, traceback);
    }
    PyGILState_Release(state);
  } catch (...) {
    sleep_until_exit();
  }
}

}  // namespace ferrule::python
