#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/idle_cache.h"
#include "device/device.h"
#include "provider/connection.h"

namespace ferrule {

inline ferrule_place to_place(Address address) {
  return {address.handle, address.offset};
}

/// The memory of a provider's device. Its buffers keep it open.
class LibraryDevice final : public Device, public std::enable_shared_from_this<LibraryDevice> {
 public:
  /// It sets `wants_sweep` whenever it is left with more idle memory than may stay.
  LibraryDevice(const ferrule_provider& table, const DeviceOptions& options,
                std::shared_ptr<const Logger> logger, size_t threads,
                std::shared_ptr<std::atomic<bool>> wants_sweep);
  ~LibraryDevice();

  const Connection& connection() const { return connection_; }

  /// Where the provider's tensors live: here, or on the host.
  const Device& memory() const;

  /// Frees the blocks that are kept for later allocations.
  void trim() const;

  /// Frees those that have lingered. The result is when to call again, or `kNever`.
  int64_t sweep() const;

  std::string_view name() const override { return connection_.table().name; }
  bool uses_host_memory() const override { return false; }
  std::shared_ptr<Buffer> allocate(size_t bytes) const override;
  void upload(Address to, const void* from, size_t bytes) const override;
  void download(void* to, Address from, size_t bytes) const override;
  void copy(Address to, Address from, size_t bytes) const override;
  void zero(Address to, size_t bytes) const override;
  void wait() const override;

 private:
  class Block;
  class BlockBuffer;

  std::unique_ptr<Block> obtain(size_t bytes) const;
  bool has_surplus() const;

  Connection connection_;
  std::shared_ptr<std::atomic<bool>> wants_sweep_;
  mutable std::atomic<size_t> idle_bytes_ = 0;
  // A device's allocator is slow, and its one queue makes reuse safe without waiting.
  mutable IdleCache<Block> idle_;
};

}  // namespace ferrule
