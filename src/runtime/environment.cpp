#include "runtime/environment.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/linger.h"
#include "base/system.h"

namespace ferrule {
namespace {

PoolOptions sweeping(PoolOptions options, Arenas& arenas, Devices& devices) {
  options.chore = [&arenas, &devices] { return std::min(arenas.sweep(), devices.sweep()); };
  return options;
}

}  // namespace

Environment::Environment(EnvironmentOptions given)
    : options(std::move(given)),
      memory(std::make_shared<MemoryAccount>(options.memory_limit,
                                             [this] {
                                               arenas.trim();
                                               devices.trim();
                                             })),
      arenas([this](int64_t time) { pool.schedule_chore(time); }),
      devices(logger, [this] { return static_cast<size_t>(pool.threads()); }),
      pool(sweeping(options.pool, arenas, devices)) {}

void Environment::schedule_device_sweep() noexcept {
  if (!devices.take_sweep_request()) {
    return;
  }
  try {
    pool.schedule_chore(now_nanoseconds() + kLinger);
  } catch (const std::exception&) {
    devices.trim();  // There is no thread to do it later.
  }
}

}  // namespace ferrule
