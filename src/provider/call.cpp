#include "provider/call.h"

#include <algorithm>

#include "base/exit_guard.h"

namespace ferrule {
namespace {

/// The provider's frames are C, so nothing may be thrown through them.
template <typename Body>
bool succeeds(const Body& body) noexcept {
  try {
    body();
    return true;
  } catch (...) {
    return false;
  }
}

const char* or_no_reason(const char* message) {
  return message != nullptr && *message != '\0' ? message : "it gave no reason";
}

void serve_write_log(ferrule_log* log, ferrule_log_level level, const char* message) {
  const auto known = static_cast<LogLevel>(std::min<unsigned>(level, FERRULE_LOG_ERROR));
  if (message != nullptr && !is_exiting()) {  // What the callback uses may be gone by then.
    succeeds([&] { reinterpret_cast<const Logger*>(log)->log(known, "{}", message); });
  }
}

ferrule_code serve_fail(ferrule_call* call, ferrule_code code, const char* message) {
  succeeds([&] { call->failure = or_no_reason(message); });
  return code;
}

void serve_decline(ferrule_call* call, size_t index, const char* reason) {
  if (index < call->refusals.size()) {
    call->refusals[index].emplace();
    succeeds([&] { call->refusals[index] = or_no_reason(reason); });
  }
}

bool serve_cancelled(ferrule_call* call) {
  return is_exiting() || call->team.cancelled();
}

size_t serve_call_threads(ferrule_call* call) {
  return call->team.size();
}

ferrule_code serve_parallel_for(ferrule_call* call, size_t count,
                                void (*body)(void*, size_t, size_t), void* user) {
  const bool finished = succeeds([&] {
    call->team.for_each(count, [&](int64_t index, int seat) { body(user, index, seat); });
  });
  return finished ? FERRULE_OK : FERRULE_CANCELLED;
}

}  // namespace

ferrule_host host_services(const Logger& logger, size_t threads) {
  return {.struct_size = sizeof(ferrule_host),
          .threads = threads,
          .log = reinterpret_cast<ferrule_log*>(const_cast<Logger*>(&logger)),
          .write_log = serve_write_log,
          .fail = serve_fail,
          .decline = serve_decline,
          .cancelled = serve_cancelled,
          .call_threads = serve_call_threads,
          .parallel_for = serve_parallel_for};
}

}  // namespace ferrule
