#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "ferrule/provider.h"
#include "support/function_ref.h"

namespace ferrule {

/// An error of a provider, with the code that the host is to get.
class Failure : public std::runtime_error {
 public:
  template <typename... Arguments>
  Failure(ferrule_code code, fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)),
        code_(code) {}

  ferrule_code code() const { return code_; }

 private:
  ferrule_code code_;
};

/// Runs `body`, hands whatever it throws to the host, and returns the code for the call.
ferrule_code guarded(const ferrule_host& host, ferrule_call* call,
                     FunctionRef<void()> body) noexcept;

/// Throws if the caller has given up.
void check_cancelled(const ferrule_host& host, ferrule_call* call);

}  // namespace ferrule
