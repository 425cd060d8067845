#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace ferrule {

/// What memory is for.
enum class MemoryUse {
  kWeights,  ///< Made by a load.
  kScratch,  ///< The arenas that runs borrow.
  kCaches,   ///< Made by binding to a set of shapes.
  kTensors,  ///< Made by a run: its results, and what passes between its stages.
};

/// Counts the memory of an environment, and holds it to a limit. Charges keep it alive.
class MemoryAccount : public std::enable_shared_from_this<MemoryAccount> {
 public:
  /// A `limit` of 0 means none. `reclaim` frees what is idle, before a charge is refused.
  MemoryAccount(size_t limit, std::function<void()> reclaim)
      : limit_(limit), reclaim_(std::move(reclaim)) {}

  size_t bytes(MemoryUse use) const { return bytes_[static_cast<size_t>(use)].load(); }
  size_t peak() const { return peak_.load(); }

  /// Throws if that would pass the limit.
  void add(MemoryUse use, size_t bytes);
  void remove(MemoryUse use, size_t bytes);

 private:
  bool try_add(size_t bytes);

  const size_t limit_;
  const std::function<void()> reclaim_;
  std::array<std::atomic<size_t>, 4> bytes_{};
  std::atomic<size_t> total_ = 0;
  std::atomic<size_t> peak_ = 0;
};

/// Who pays for memory, and what for.
struct Payer {
  MemoryAccount* account = nullptr;  ///< Null for nobody.
  MemoryUse use = MemoryUse::kTensors;
};

/// For its lifetime, what this thread allocates as `Memory` is charged to a payer. So is what the
/// threads of its team allocate.
class ChargeTo {
 public:
  explicit ChargeTo(Payer payer);
  /// The present account, for another use.
  explicit ChargeTo(MemoryUse use) : ChargeTo(Payer{current().account, use}) {}
  ChargeTo(const ChargeTo&) = delete;
  ChargeTo& operator=(const ChargeTo&) = delete;
  ~ChargeTo();

  static Payer current();

 private:
  Payer previous_;
};

/// Bytes that are counted for as long as this exists.
class Charge {
 public:
  Charge() = default;
  /// Charges the thread's present payer.
  explicit Charge(size_t bytes);
  Charge(Charge&& other) noexcept = default;
  Charge& operator=(Charge&& other) noexcept {
    std::swap(account_, other.account_);
    std::swap(use_, other.use_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge();

 private:
  std::shared_ptr<MemoryAccount> account_;
  MemoryUse use_ = MemoryUse::kTensors;
  size_t bytes_ = 0;
};

}  // namespace ferrule
