#include "runtime/environment.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/system.h"

namespace ferrule {
namespace {

int thread_count(size_t requested) {
  constexpr size_t kMost = ThreadPool::kMostThreads;
  require(requested <= kMost, "{} threads were asked for, but the limit is {}", requested, kMost);
  return static_cast<int>(requested);
}

}  // namespace

std::unique_ptr<Memory> Arenas::lend(size_t bytes) {
  if (auto arena = idle_.take([&](const Memory& memory) { return memory.size() >= bytes; })) {
    return arena;
  }
  // The new arena replaces one that is too small, so their number follows the concurrent runs.
  idle_.take_any();
  return std::make_unique<Memory>(bytes);
}

void Arenas::trim() {
  while (idle_.take_any() != nullptr) {}
}

Environment::Environment(size_t threads)
    : pool(thread_count(threads)), devices(logger, pool.threads()) {}

}  // namespace ferrule
