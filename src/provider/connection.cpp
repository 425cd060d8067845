#include "provider/connection.h"

#include <cstdio>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fork.h"

namespace ferrule {

Connection::Connection(const ferrule_provider& table, const DeviceOptions& options,
                       std::shared_ptr<const Logger> logger, size_t threads)
    : table_(table),
      logger_(std::move(logger)),
      host_(host_services(*logger_, threads)),
      generation_(fork_generation()) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  call("open its device", [&](ferrule_call* call) {
    return table_.open(&host_, call, keys.data(), values.data(), keys.size(), &info_, &handle_);
  });
}

Connection::~Connection() {
  release("close its device", [&](ferrule_call* call) { return table_.close(handle_, call); });
}

bool Connection::was_left_behind() const {
  return !has(FERRULE_DEVICE_SURVIVES_FORK) && generation_ != fork_generation();
}

void Connection::call(std::string_view action, ferrule_call& context, Body body) const {
  if (was_left_behind()) {
    refuse(
        "provider \"{}\" cannot cross a fork. Use it only after forking, or start the new process "
        "by spawning",
        table_.name);
  }
  if (is_lost()) {
    fail(ErrorCode::kDeviceLost, "provider \"{}\" could not {}: its device was lost", table_.name,
         action);
  }
  invoke(action, context, body);
}

void Connection::call(std::string_view action, Team& team, Body body) const {
  ferrule_call context{team};
  call(action, context, body);
}

void Connection::call(std::string_view action, Body body) const {
  Team alone;
  call(action, alone, body);
}

void Connection::release(std::string_view action, Body body) const noexcept {
  if (was_left_behind()) {
    return;
  }
  try {
    try {
      Team alone;
      ferrule_call context{alone};
      invoke(action, context, body);
    } catch (const Error& error) {
      logger_->log(LogLevel::kError, "{}", error.what());
    }
  } catch (...) {
    std::fputs("ferrule: error: a provider's clean-up failed, and could not be logged\n", stderr);
  }
}

void Connection::invoke(std::string_view action, ferrule_call& context, Body body) const {
  const ferrule_code code = body(&context);
  if (code == FERRULE_OK) {
    return;
  }
  if (code == FERRULE_DEVICE_LOST) {
    lost_.store(true);
  } else if (code == FERRULE_CANCELLED) {
    context.team.check_cancelled();  // It knows the cause.
  }
  const bool is_known = static_cast<unsigned>(code) <= FERRULE_DEVICE_LOST;
  fail(is_known ? static_cast<ErrorCode>(code) : ErrorCode::kFailed,
       "provider \"{}\" could not {}: {}", table_.name, action,
       context.failure.empty() ? "it gave no reason" : context.failure);
}

}  // namespace ferrule
