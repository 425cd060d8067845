#include "provider/library_device.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/linger.h"
#include "base/system.h"
#include "provider/library.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Enough for the inputs, outputs and scratch of a few runs.
constexpr size_t kMostIdleBlocks = 32;

/// A large block is up to a sixteenth longer than was asked, so that it serves a size that creeps.
size_t size_class(size_t bytes) {
  constexpr size_t kSmallest = size_t{1} << 20;
  const bool is_rounded = bytes >= kSmallest && bytes <= SIZE_MAX / 4;
  return is_rounded ? round_up(bytes, std::bit_floor(bytes) / 16) : bytes;
}

bool block_serves(size_t block, size_t bytes) {
  return block >= bytes && block - bytes <= bytes / 4;
}

}  // namespace

class LibraryDevice::Block {
 public:
  Block(const LibraryDevice& device, size_t bytes)
      : connection_(device.connection_), idle_bytes_(device.idle_bytes_), bytes_(bytes) {
    connection_.call("allocate memory", [&](ferrule_call* call) {
      return connection_.table().allocate(connection_.handle(), call, bytes, &handle_);
    });
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    mark_busy();
    connection_.release("free memory", [&](ferrule_call* call) {
      return connection_.table().release_buffer(connection_.handle(), call, handle_);
    });
  }

  void* handle() const { return handle_; }
  size_t bytes() const { return bytes_; }
  int64_t idle_since() const { return idle_since_; }

  void mark_idle() {
    idle_since_ = coarse_nanoseconds();
    idle_bytes_ += bytes_;
  }

  void mark_busy() {
    if (std::exchange(idle_since_, kNever) != kNever) {
      idle_bytes_ -= bytes_;
    }
  }

 private:
  const Connection& connection_;
  std::atomic<size_t>& idle_bytes_;
  void* handle_ = nullptr;
  size_t bytes_;
  int64_t idle_since_ = kNever;
};

class LibraryDevice::BlockBuffer final : public Buffer {
 public:
  BlockBuffer(std::shared_ptr<const LibraryDevice> owner, std::unique_ptr<Block> block, size_t size)
      : Buffer(*owner, block ? block->handle() : nullptr, size),
        owner_(std::move(owner)),
        block_(std::move(block)) {}

  ~BlockBuffer() override {
    if (block_ != nullptr) {
      block_->mark_idle();
      owner_->idle_.put(std::move(block_));
      if (owner_->has_surplus()) {
        owner_->wants_sweep_->store(true);
      }
    }
  }

 private:
  std::shared_ptr<const LibraryDevice> owner_;
  std::unique_ptr<Block> block_;  // Null for no bytes.
};

LibraryDevice::LibraryDevice(const ferrule_provider& table, const DeviceOptions& options,
                             std::shared_ptr<const Logger> logger, size_t threads,
                             std::shared_ptr<std::atomic<bool>> wants_sweep)
    : connection_(table, options, std::move(logger), threads),
      wants_sweep_(std::move(wants_sweep)),
      idle_(kMostIdleBlocks) {
  const std::string missing = missing_memory_functions(connection_.table());
  if (!connection_.has(FERRULE_DEVICE_USES_HOST_MEMORY) && !missing.empty()) {
    fail(ErrorCode::kNotFound,
         "provider \"{}\" lacks {}, which it needs without FERRULE_DEVICE_USES_HOST_MEMORY", name(),
         missing);
  }
}

LibraryDevice::~LibraryDevice() = default;

const Device& LibraryDevice::memory() const {
  return connection_.has(FERRULE_DEVICE_USES_HOST_MEMORY) ? host_device() : *this;
}

void LibraryDevice::trim() const {
  while (idle_.take_any() != nullptr) {}
}

bool LibraryDevice::has_surplus() const {
  return idle_bytes_.load() > kAlwaysKept;
}

int64_t LibraryDevice::sweep() const {
  while (has_surplus()) {
    const int64_t now = now_nanoseconds();
    int64_t oldest = now;
    const auto has_lingered = [&](const Block& idle) {
      oldest = std::min(oldest, idle.idle_since());
      return idle.idle_since() + kLinger <= now;
    };
    if (idle_.take(has_lingered) == nullptr) {
      return oldest + kLinger;
    }
  }
  return kNever;
}

std::unique_ptr<LibraryDevice::Block> LibraryDevice::obtain(size_t bytes) const {
  const size_t largest = connection_.info().largest_buffer;
  if (largest > 0 && bytes > largest) {
    fail(ErrorCode::kOutOfMemory, "provider \"{}\" needs a buffer of {} bytes, but its limit is {}",
         name(), bytes, largest);
  }
  if (auto block =
          idle_.take([&](const Block& idle) { return block_serves(idle.bytes(), bytes); })) {
    block->mark_busy();
    return block;
  }
  const size_t rounded = std::min(size_class(bytes), largest > 0 ? largest : SIZE_MAX);
  // The new block replaces one that it has outgrown, so growing sizes leave no trail.
  idle_.take(
      [&](const Block& idle) { return has_surplus() && block_serves(rounded, idle.bytes()); });
  try {
    return std::make_unique<Block>(*this, rounded);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory ||
        (rounded == bytes && idle_.take_any() == nullptr)) {
      throw;
    }
  }
  trim();
  return std::make_unique<Block>(*this, bytes);
}

std::shared_ptr<Buffer> LibraryDevice::allocate(size_t bytes) const {
  return std::make_shared<BlockBuffer>(shared_from_this(), bytes > 0 ? obtain(bytes) : nullptr,
                                       bytes);
}

void LibraryDevice::upload(Address to, const void* from, size_t bytes) const {
  connection_.call("upload", [&](ferrule_call* call) {
    return connection_.table().upload(connection_.handle(), call, to_place(to), from, bytes);
  });
}

void LibraryDevice::download(void* to, Address from, size_t bytes) const {
  connection_.call("download", [&](ferrule_call* call) {
    return connection_.table().download(connection_.handle(), call, to, to_place(from), bytes);
  });
}

void LibraryDevice::copy(Address to, Address from, size_t bytes) const {
  connection_.call("copy", [&](ferrule_call* call) {
    return connection_.table().copy(connection_.handle(), call, to_place(to), to_place(from),
                                    bytes);
  });
}

void LibraryDevice::zero(Address to, size_t bytes) const {
  connection_.call("zero memory", [&](ferrule_call* call) {
    return connection_.table().zero(connection_.handle(), call, to_place(to), bytes);
  });
}

void LibraryDevice::wait() const {
  connection_.call("finish its work", [&](ferrule_call* call) {
    return connection_.table().wait(connection_.handle(), call);
  });
}

}  // namespace ferrule
