#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace ferrule {

class Buffer;

/// A place in a device's memory. Some devices have no pointers, so the offset is kept apart.
struct Address {
  void* handle = nullptr;
  size_t offset = 0;

  friend bool operator==(const Address&, const Address&) = default;
};

/// Somewhere that tensors can live. It has one queue, on which operations take effect in order, and
/// only `download` and `wait` block. Most code goes through `DeviceSpan`, which checks ranges.
class Device {
 public:
  /// A zero follows it.
  virtual std::string_view name() const = 0;

  /// Whether a buffer's handle is a pointer that the host can read and write.
  virtual bool uses_host_memory() const = 0;

  /// An uninitialised buffer, which keeps alive whatever it needs to free itself.
  virtual std::shared_ptr<Buffer> allocate(size_t bytes) const = 0;

  virtual void upload(Address to, const void* from, size_t bytes) const = 0;
  virtual void download(void* to, Address from, size_t bytes) const = 0;
  virtual void copy(Address to, Address from, size_t bytes) const = 0;
  virtual void zero(Address to, size_t bytes) const = 0;
  virtual void wait() const = 0;

 protected:
  ~Device() = default;  // Not virtual, so that the host needs no destructor at exit.
};

/// A block of a device's memory. Subclasses own it and free it.
class Buffer {
 public:
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  const Device& device() const { return *device_; }
  void* handle() const { return handle_; }
  size_t size() const { return size_; }

  /// The memory itself, or null if the host cannot address it.
  std::byte* host_data() const {
    return device_->uses_host_memory() ? static_cast<std::byte*>(handle_) : nullptr;
  }

 protected:
  Buffer(const Device& device, void* handle, size_t size)
      : device_(&device), handle_(handle), size_(size) {}

 private:
  const Device* device_;
  void* handle_;
  size_t size_;
};

/// Main memory.
const Device& host_device();

}  // namespace ferrule
