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
  if (requested > 0) {
    return static_cast<int>(requested);
  }
  const std::optional<std::string> setting = environment_variable("FERRULE_THREADS");
  if (!setting) {
    return static_cast<int>(std::min(usable_cores(), kMost));
  }
  size_t count = 0;
  const char* end = setting->data() + setting->size();
  const bool is_number = std::from_chars(setting->data(), end, count).ptr == end;
  require(is_number && count >= 1 && count <= kMost,
          "FERRULE_THREADS is \"{}\", but should be a number from 1 to {}", *setting, kMost);
  return static_cast<int>(count);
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

Environment::Environment(size_t threads) : pool(thread_count(threads)) {}

}  // namespace ferrule
