#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/format.h"

namespace ferrule {

/// Numbered as `ferrule_code`, which documents them.
enum class ErrorCode {
  kInvalidArgument = 1,
  kNotFound,
  kInvalidFile,
  kInvalidGraph,
  kUnsupported,
  kFailed,
  kCancelled,
  kOutOfMemory,
  kDeviceLost,
};

/// The one exception that the library throws. Code that knows the cause throws it; code further up
/// that knows the place (a file, a node) catches it and throws `within` that place.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  ErrorCode code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

  /// The same error, as "place: message".
  Error within(std::string_view place) const;

 private:
  ErrorCode code_;
  std::string message_;
};

[[noreturn]] void throw_error(ErrorCode code, std::string message);

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, Pattern<Args...> pattern,
                                                 const Args&... args) {
  throw_error(code, text<Args...>(pattern, args...));
}

/// Checks a value, shape or attribute that came from a user or a model.
template <typename... Args>
void require(bool condition, Pattern<Args...> pattern, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<Args...>(ErrorCode::kInvalidArgument, pattern, args...);
  }
}

/// Refuses something that is valid but not implemented.
template <typename... Args>
[[noreturn]] void refuse(Pattern<Args...> pattern, const Args&... args) {
  fail<Args...>(ErrorCode::kUnsupported, pattern, args...);
}

}  // namespace ferrule
