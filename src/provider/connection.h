#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fork.h"
#include "base/logger.h"
#include "provider/call.h"
#include "support/function_ref.h"

namespace ferrule {

/// A provider's own options.
using DeviceOptions = std::map<std::string, std::string>;

/// An open device of a provider's library. Every call into the provider goes through it.
class Connection {
 public:
  using Body = FunctionRef<ferrule_code(ferrule_call*)>;

  Connection(const ferrule_provider& table, const DeviceOptions& options,
             std::shared_ptr<const Logger> logger, size_t threads);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const ferrule_provider& table() const { return table_; }
  ferrule_device* handle() const { return handle_; }
  const ferrule_device_info& info() const { return info_; }
  bool has(ferrule_device_flags flag) const { return (info_.flags & flag) != 0; }

  /// Whether the device has to be opened anew. A helper process serves no child of a fork.
  bool is_lost() const { return lost_.load() || (is_isolated_ && is_inherited()); }

  /// Whether this process is the child of a fork that the device did not survive.
  bool was_left_behind() const;

  /// Throws if `body` fails or the device cannot be used. `action` completes "could not ...".
  void call(std::string_view action, ferrule_call& context, Body body) const;
  void call(std::string_view action, Team& team, Body body) const;
  void call(std::string_view action, Body body) const;

  /// As `call` for clean-up: a failure is logged, and a lost device is no obstacle.
  void release(std::string_view action, Body body) const noexcept;

  /// Call it after the provider has done something for the first time, and so may have made static
  /// objects.
  void expect_new_statics() const;

 private:
  bool is_inherited() const { return generation_ != fork_generation(); }

  /// Nothing if the process is exiting, and the call was not made or was stopped.
  static std::optional<ferrule_code> invoke(ferrule_call& context, Body body);
  Error failure_of(std::string_view action, ferrule_code code, const ferrule_call& context) const;

  ferrule_provider table_;
  std::string name_;  // The table's may end with the device.
  bool is_isolated_;
  std::shared_ptr<const Logger> logger_;
  ferrule_host host_;
  ferrule_device_info info_{.struct_size = sizeof(ferrule_device_info)};
  ferrule_device* handle_ = nullptr;
  uint32_t generation_;
  mutable std::atomic<int> renewals_ = 0;
  mutable Mutex loss_mutex_;
  mutable std::string loss_;  // Why. It does not change once `lost_` is set.
  mutable std::atomic<bool> lost_ = false;
};

/// Releases an object of a provider through the function of its table that does so.
template <typename T, auto ferrule_provider::*function>
struct ProviderReleaser {
  const Connection* connection;
  const char* action;

  void operator()(T* object) const noexcept {
    connection->release(
        action, [&](ferrule_call* call) { return (connection->table().*function)(object, call); });
  }
};

}  // namespace ferrule
