/// A part of ferrule.hpp: errors, and the ownership of the C API's handles.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "ferrule/ferrule.h"

// The inline namespace gives these classes symbols that differ from those inside the library.
namespace ferrule {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(ferrule_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ferrule_code code() const noexcept { return code_; }

 private:
  ferrule_code code_;
};

namespace client {

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T* object) const noexcept {
    release(object);
  }
};

template <typename T, auto release>
using Owner = std::unique_ptr<T, Releaser<release>>;

}  // namespace client

/// Throws if a call of the C API failed, and releases the status.
inline void check(ferrule_status* status) {
  if (status != nullptr) {
    const client::Owner<ferrule_status, ferrule_status_release> owner(status);
    throw Error(ferrule_status_code(status), ferrule_status_message(status));
  }
}

namespace client {

/// Calls a function whose last argument receives a new object.
template <typename T, typename Function, typename... Args>
T* create(Function function, Args... args) {
  T* object = nullptr;
  check(function(args..., &object));
  return object;
}

inline std::string take_text(char* text) {
  const Owner<char, ferrule_text_release> owner(text);
  return text == nullptr ? "" : text;
}

template <typename T, auto release_function>
class Handle {
 public:
  /// Takes ownership of a handle from the C API.
  explicit Handle(T* handle) noexcept : handle_(handle) {}

  T* get() const noexcept { return handle_.get(); }
  [[nodiscard]] T* release() noexcept { return handle_.release(); }
  explicit operator bool() const noexcept { return handle_ != nullptr; }

 private:
  Owner<T, release_function> handle_;
};

template <typename Container, typename T>
concept Contiguous = (std::is_constructible_v<std::span<const T>, const Container&>);

/// A list argument: braces, or any contiguous container. Valid only during the call.
template <typename T>
class List : public std::span<const T> {
 public:
  List() = default;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}

  template <Contiguous<T> Container>
  List(const Container& items) : std::span<const T>(items) {}
};

}  // namespace client

}  // namespace v1
}  // namespace ferrule
