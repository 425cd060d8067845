#include "provider/connection.h"

#include <cstdio>
#include <mutex>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/exit_guard.h"
#include "provider/isolation/proxy.h"

namespace ferrule {
namespace {

/// Each takes a few bytes for the life of the process, and a device may bind for ever.
constexpr int kMostRenewals = 256;

}  // namespace

Connection::Connection(const ferrule_provider& table, const DeviceOptions& options,
                       std::shared_ptr<const Logger> logger, size_t threads)
    : table_(table),
      name_(table.name),
      is_isolated_(isolation::is_proxy(table)),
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
    const ferrule_code code =
        table_.open(&host_, call, keys.data(), values.data(), keys.size(), &info_, &handle_);
    expect_new_statics();
    return code;
  });
  if (is_isolated_) {
    table_ = isolation::table_of(handle_);
    name_ = table_.name;
  }
}

Connection::~Connection() {
  release("close its device", [&](ferrule_call* call) { return table_.close(handle_, call); });
}

bool Connection::was_left_behind() const {
  return !has(FERRULE_DEVICE_SURVIVES_FORK) && is_inherited();
}

void Connection::expect_new_statics() const {
  if (renewals_.load() < (is_isolated_ ? 1 : kMostRenewals)) {
    ++renewals_;
    renew_exit_guard();
  }
}

void Connection::call(std::string_view action, ferrule_call& context, Body body) const {
  if (was_left_behind()) {
    refuse(
        "provider \"{}\" cannot cross a fork. Use it only after forking, start the new process by "
        "spawning, or give the provider the option isolate",
        name_);
  }
  if (is_lost()) {
    fail(ErrorCode::kDeviceLost, "provider \"{}\" could not {}, as its device was lost: {}", name_,
         action, lost_.load() ? loss_ : "it belongs to the parent of this process");
  }
  const std::optional<ferrule_code> code = invoke(context, body);
  if (!code) {
    give_way_to_exit();
  }
  if (*code == FERRULE_CANCELLED) {
    context.team.check_cancelled();  // It knows the cause.
  }
  if (*code != FERRULE_OK) {
    throw failure_of(action, *code, context);
  }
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
    const Cancellation::Scope uncancelled(nullptr);
    const bool was_lost = is_lost();
    Team alone;
    ferrule_call context{alone};
    const ferrule_code code = invoke(context, body).value_or(FERRULE_OK);
    if (code != FERRULE_OK && !(was_lost && code == FERRULE_DEVICE_LOST)) {
      logger_->log(LogLevel::kError, "{}", failure_of(action, code, context).what());
    }
  } catch (...) {
    std::fputs("ferrule: error: a provider's clean-up failed, and could not be logged\n", stderr);
  }
}

std::optional<ferrule_code> Connection::invoke(ferrule_call& context, Body body) {
  const ExitPass pass;
  if (!pass) {
    return std::nullopt;
  }
  const ferrule_code code = body(&context);
  return code != FERRULE_OK && is_exiting() ? std::nullopt : std::optional(code);
}

Error Connection::failure_of(std::string_view action, ferrule_code code,
                             const ferrule_call& context) const {
  const std::string reason = context.failure.empty() ? "it gave no reason" : context.failure;
  if (code == FERRULE_DEVICE_LOST) {
    const std::lock_guard lock(loss_mutex_);
    if (!lost_.load()) {
      loss_ = reason;
      lost_.store(true);
    }
  }
  const bool is_known = static_cast<unsigned>(code) <= FERRULE_DEVICE_LOST;
  return {is_known ? static_cast<ErrorCode>(code) : ErrorCode::kFailed,
          text("provider \"{}\" could not {}: {}", name_, action, reason)};
}

}  // namespace ferrule
