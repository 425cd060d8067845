#include "provider/devices.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/system.h"
#include "provider/isolation/proxy.h"
#include "provider/library.h"
#include "provider/library_device.h"

namespace ferrule {

std::shared_ptr<const LibraryDevice> Devices::open(std::string_view name_or_path,
                                                   const Options& options) {
  const std::string name = short_provider_name(name_or_path);
  Key key{{}, options};
  ferrule_provider table{};
  try {
    key.first = find_provider_library(name_or_path);
    table = isolation::prepare_options(key.second, key.first) ? isolation::proxy_table(name.c_str())
                                                              : load_provider_library(key.first);
  } catch (const Error& error) {
    throw error.within(text("provider \"{}\" did not load", name_or_path));
  }
  if (std::shared_ptr<const LibraryDevice> device = share(key, nullptr)) {
    return device;
  }
  // Opening takes long and may log, so it is done outside the lock. Of two at once, one is kept.
  return share(
      key, std::make_shared<LibraryDevice>(table, key.second, logger_, threads_(), wants_sweep_));
}

std::shared_ptr<const LibraryDevice> Devices::share(
    const Key& key, const std::shared_ptr<const LibraryDevice>& opened) {
  std::shared_ptr<const LibraryDevice> earlier;  // If it is the last to go, it goes unlocked.
  const std::lock_guard lock(mutex_);
  std::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
  earlier = open_[key].lock();
  if (earlier && !earlier->connection().is_lost() && !earlier->connection().was_left_behind()) {
    return earlier;
  }
  open_[key] = opened;
  return opened;
}

std::vector<std::weak_ptr<const LibraryDevice>> Devices::all() {
  const std::lock_guard lock(mutex_);
  std::vector<std::weak_ptr<const LibraryDevice>> devices;
  devices.reserve(open_.size());
  for (const auto& [key, device] : open_) {
    devices.push_back(device);
  }
  return devices;
}

int64_t Devices::sweep() {
  int64_t next = kNever;
  for (const std::weak_ptr<const LibraryDevice>& known : all()) {
    if (const std::shared_ptr<const LibraryDevice> device = known.lock()) {
      next = std::min(next, device->sweep());
    }
  }
  return next;
}

void Devices::trim() {
  for (const std::weak_ptr<const LibraryDevice>& known : all()) {
    if (const std::shared_ptr<const LibraryDevice> device = known.lock()) {
      device->trim();
    }
  }
}

}  // namespace ferrule
