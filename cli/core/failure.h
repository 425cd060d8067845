#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

constexpr int kExitSuccess = 0;
constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

/// The command line is wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(FERRULE_FAILED, fmt::format(pattern, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> pattern, Args&&... args) {
  throw UsageError(fmt::format(pattern, std::forward<Args>(args)...));
}

/// Calls `work`, and rethrows its `Error` as "place: message".
template <typename Work>
auto within(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", place, error.what()));
  }
}

}  // namespace ferrule::cli
