#pragma once

#include <cstddef>
#include <memory>

#include "base/idle_cache.h"
#include "base/logger.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "provider/devices.h"
#include "provider/weight_store.h"

namespace ferrule {

/// Scratch memory, lent for a run at a time: models that are used in turn need one arena.
class Arenas {
 public:
  std::unique_ptr<Memory> lend(size_t bytes);
  void take_back(std::unique_ptr<Memory> arena) { idle_.put(std::move(arena)); }

  /// Returns the idle arenas to the system.
  void trim();

 private:
  static constexpr size_t kMostIdle = 64;

  IdleCache<Memory> idle_{kMostIdle};
};

/// What sessions share. Each keeps its environment alive.
struct Environment {
  /// With 0 threads, FERRULE_THREADS or else the number of usable cores decides.
  explicit Environment(size_t threads);

  std::shared_ptr<Logger> logger = std::make_shared<Logger>();  ///< Devices may outlive this.
  WeightStore weights;
  Arenas arenas;
  ThreadPool pool;
  Devices devices;
};

}  // namespace ferrule
