#include "provider/library_device.h"

#include <utility>

#include "base/error.h"
#include "provider/library.h"

namespace ferrule {
namespace {

/// Enough for the inputs, outputs and scratch of a few runs.
constexpr size_t kMostIdleBlocks = 32;

}  // namespace

class LibraryDevice::Block {
 public:
  Block(const Connection& connection, size_t bytes) : connection_(connection), bytes_(bytes) {
    connection.call("allocate memory", [&](ferrule_call* call) {
      return connection.table().allocate(connection.handle(), call, bytes, &handle_);
    });
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    connection_.release("free memory", [&](ferrule_call* call) {
      return connection_.table().release_buffer(connection_.handle(), call, handle_);
    });
  }

  void* handle() const { return handle_; }
  bool suits(size_t bytes) const { return bytes_ >= bytes && bytes_ - bytes <= bytes / 4; }

 private:
  const Connection& connection_;
  void* handle_ = nullptr;
  size_t bytes_;
};

class LibraryDevice::BlockBuffer final : public Buffer {
 public:
  BlockBuffer(std::shared_ptr<const LibraryDevice> owner, std::unique_ptr<Block> block, size_t size)
      : Buffer(*owner, block ? block->handle() : nullptr, size),
        owner_(std::move(owner)),
        block_(std::move(block)) {}

  ~BlockBuffer() override {
    if (block_ != nullptr) {
      owner_->idle_.put(std::move(block_));
    }
  }

 private:
  std::shared_ptr<const LibraryDevice> owner_;
  std::unique_ptr<Block> block_;  // Null for no bytes.
};

LibraryDevice::LibraryDevice(const ferrule_provider& table, const DeviceOptions& options,
                             std::shared_ptr<const Logger> logger, size_t threads)
    : connection_(table, options, std::move(logger), threads), idle_(kMostIdleBlocks) {
  if (!connection_.has(FERRULE_DEVICE_USES_HOST_MEMORY) &&
      !has_memory_functions(connection_.table())) {
    fail(ErrorCode::kNotFound, "provider \"{}\" has memory of its own, but lacks a function for it",
         name());
  }
}

LibraryDevice::~LibraryDevice() = default;

const Device& LibraryDevice::memory() const {
  return connection_.has(FERRULE_DEVICE_USES_HOST_MEMORY) ? host_device() : *this;
}

void LibraryDevice::trim() const {
  while (idle_.take_any() != nullptr) {}
}

std::unique_ptr<LibraryDevice::Block> LibraryDevice::obtain(size_t bytes) const {
  const size_t largest = connection_.info().largest_buffer;
  if (largest > 0 && bytes > largest) {
    fail(ErrorCode::kOutOfMemory, "provider \"{}\" needs a buffer of {} bytes, but its limit is {}",
         name(), bytes, largest);
  }
  if (auto block = idle_.take([&](const Block& idle) { return idle.suits(bytes); })) {
    return block;
  }
  try {
    return std::make_unique<Block>(connection_, bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory || idle_.take_any() == nullptr) {
      throw;
    }
  }
  trim();
  return std::make_unique<Block>(connection_, bytes);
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
