#include "failure.h"

#include <new>
#include <sstream>

namespace ferrule::openvino {

std::string cause_of(const std::exception& error) {
  std::istringstream lines(error.what());
  std::string cause;
  for (std::string line; std::getline(lines, line);) {
    const bool is_place =
        line.starts_with("Exception from ") || (line.starts_with("Check '") && line.ends_with(':'));
    if (!line.empty() && !is_place) {
      cause += cause.empty() ? line : " " + line;
    }
  }
  return cause.empty() ? error.what() : cause;
}

ferrule_code report_failure(const ferrule_host& host, ferrule_call* call) noexcept {
  try {
    try {
      throw;
    } catch (const Failure& failure) {
      return host.fail(call, failure.code(), failure.what());
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return host.fail(call, FERRULE_FAILED, cause_of(error).c_str());
    }
  } catch (const std::bad_alloc&) {
    return host.fail(call, FERRULE_OUT_OF_MEMORY, "there is not enough memory");
  } catch (...) {
    return host.fail(call, FERRULE_FAILED, "OpenVINO threw an exception of an unknown type");
  }
}

void check_cancelled(const ferrule_host& host, ferrule_call* call) {
  if (host.cancelled(call)) {
    throw Failure(FERRULE_CANCELLED, "the caller gave up");
  }
}

}  // namespace ferrule::openvino
