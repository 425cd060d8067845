#include "runtime/environment.h"

#include <utility>

namespace ferrule {
namespace {

PoolOptions sweeping(PoolOptions options, Arenas& arenas) {
  options.chore = [&arenas] { return arenas.sweep(); };
  return options;
}

}  // namespace

Environment::Environment(EnvironmentOptions given)
    : options(std::move(given)),
      memory(std::make_shared<MemoryAccount>(options.memory_limit, [this] { arenas.trim(); })),
      arenas([this](int64_t time) { pool.schedule_chore(time); }),
      pool(sweeping(options.pool, arenas)),
      devices(logger, pool.threads()) {}

}  // namespace ferrule
