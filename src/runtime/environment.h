#pragma once

#include <cstddef>
#include <memory>

#include "base/logger.h"
#include "base/memory_account.h"
#include "base/thread_pool.h"
#include "provider/devices.h"
#include "provider/weight_store.h"
#include "runtime/arenas.h"

namespace ferrule {

/// As in `ferrule_env_options`.
struct EnvironmentOptions {
  PoolOptions pool;
  bool flush_denormals = false;
  size_t memory_limit = 0;
  bool (*interrupted)(void* user) = nullptr;
  void* user = nullptr;
};

/// What sessions share. Each keeps its environment alive.
struct Environment {
  explicit Environment(EnvironmentOptions given);

  /// Has the devices' idle memory given back later, if there is much. Call it when a run ends.
  void schedule_device_sweep() noexcept;

  const EnvironmentOptions options;
  std::shared_ptr<Logger> logger = std::make_shared<Logger>();  ///< Devices may outlive this.
  std::shared_ptr<MemoryAccount> memory;                        ///< And so may tensors.
  WeightStore weights;
  Arenas arenas;
  Devices devices;
  ThreadPool pool;  ///< It sweeps the arenas and the devices, so it goes before them.
};

}  // namespace ferrule
