#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "ferrule/provider.h"

namespace ferrule::openvino {

/// An error of the provider's own, as opposed to one that OpenVINO throws.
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

/// The message on one line, less the places in OpenVINO's sources that it passed through.
std::string cause_of(const std::exception& error);

/// Hands the exception that is being handled to the host, and returns its code.
ferrule_code report_failure(const ferrule_host& host, ferrule_call* call) noexcept;

/// Throws if the caller has given up.
void check_cancelled(const ferrule_host& host, ferrule_call* call);

}  // namespace ferrule::openvino
