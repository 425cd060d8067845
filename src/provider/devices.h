#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "base/logger.h"

namespace ferrule {

class LibraryDevice;

/// The devices that an environment's sessions have open. It keeps none of them alive.
class Devices {
 public:
  using Options = std::map<std::string, std::string>;

  /// `threads` is asked when a device is opened.
  Devices(std::shared_ptr<const Logger> logger, std::function<size_t()> threads)
      : logger_(std::move(logger)), threads_(std::move(threads)) {}

  /// The device that is open with these options, unless it was lost, or else a new one.
  std::shared_ptr<const LibraryDevice> open(std::string_view name_or_path, const Options& options);

  /// Whether, since the last call, a device was left with more idle memory than may stay.
  bool take_sweep_request() { return wants_sweep_->load() && wants_sweep_->exchange(false); }

  /// Frees the idle memory that has lingered. The result is when to call again, or `kNever`.
  int64_t sweep();

  /// Frees all idle memory.
  void trim();

 private:
  using Key = std::pair<std::string, Options>;

  std::shared_ptr<const LibraryDevice> share(const Key& key,
                                             const std::shared_ptr<const LibraryDevice>& opened);
  std::vector<std::weak_ptr<const LibraryDevice>> all();

  std::shared_ptr<const Logger> logger_;
  std::function<size_t()> threads_;
  // Devices may outlive this.
  std::shared_ptr<std::atomic<bool>> wants_sweep_ = std::make_shared<std::atomic<bool>>(false);
  Mutex mutex_;
  std::map<Key, std::weak_ptr<const LibraryDevice>> open_;
};

}  // namespace ferrule
