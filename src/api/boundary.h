#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "ferrule/ferrule.h"
#include "graph/datum.h"
#include "onnx/reader.h"
#include "support/function_ref.h"

// What the parts of the C API share: the handles that more than one of them meets, and the rule
// that no exception gets out.

struct ferrule_value {
  ferrule::Datum datum;
  /// How many releases it takes besides the last: one for each run that is using it. Atomic.
  mutable uint32_t holds = 0;
};

struct ferrule_source {
  ferrule::Source source;
};

namespace ferrule {

/// Runs `body`, and returns whatever it throws as a status.
ferrule_status* guarded(FunctionRef<void()> body) noexcept;

/// The object that an argument points to. Throws if it is null.
template <typename T>
T& required(T* pointer, const char* argument) {
  require(pointer != nullptr, "the argument \"{}\" is null", argument);
  return *pointer;
}

/// As `required`, for a string.
inline std::string required_text(const char* pointer, const char* argument) {
  return &required(pointer, argument);
}

/// As `required`, for an array, which may be null if it is empty.
template <typename T>
std::span<T> required_array(T* data, size_t count, const char* argument) {
  require(data != nullptr || count == 0, "the argument \"{}\" is null", argument);
  return {data, count};
}

inline std::string_view required_view(ferrule_string text, const char* argument) {
  return {required_array(text.data, text.size, argument).data(), text.size};
}

inline std::span<const std::byte> required_bytes(const void* bytes, size_t size) {
  return required_array(static_cast<const std::byte*>(bytes), size, "bytes");
}

/// Throws if it is a tensor on a device.
const Datum& required_on_host(const Datum& datum);

/// A copy for `ferrule_text_release`.
char* give_text(const std::string& text);

}  // namespace ferrule
