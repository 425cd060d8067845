#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/fork.h"
#include "base/logger.h"

namespace ferrule {

class LibraryDevice;

/// The devices that an environment's sessions have open. It keeps none of them alive.
class Devices {
 public:
  using Options = std::map<std::string, std::string>;

  Devices(std::shared_ptr<const Logger> logger, size_t threads)
      : logger_(std::move(logger)), threads_(threads) {}

  /// The device that is open with these options, unless it was lost, or else a new one.
  std::shared_ptr<const LibraryDevice> open(std::string_view name_or_path, const Options& options);

 private:
  using Key = std::pair<std::string, Options>;

  std::shared_ptr<const LibraryDevice> share(const Key& key,
                                             const std::shared_ptr<const LibraryDevice>& opened);

  std::shared_ptr<const Logger> logger_;
  size_t threads_;
  Mutex mutex_;
  std::map<Key, std::weak_ptr<const LibraryDevice>> open_;
};

}  // namespace ferrule
