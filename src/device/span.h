#pragma once

#include <cstddef>
#include <span>

#include "device/device.h"

namespace ferrule {

/// The checks and the choice of a route behind `DeviceSpan`, in bytes.
namespace device_bytes {

void require_within(size_t first, size_t count, size_t size);
void require_same_size(size_t to, size_t from);
void copy(const Device& target, Address to, const Device& source, Address from, size_t bytes);

}  // namespace device_bytes

/// Elements in a device's memory, which someone else keeps alive. An operation touches the span's
/// own range and nothing around it.
template <typename T>
class DeviceSpan {
 public:
  DeviceSpan(const Device& device, Address address, size_t size)
      : device_(&device), address_(address), size_(size) {}

  explicit DeviceSpan(const Buffer& buffer)
      : DeviceSpan(buffer.device(), {buffer.handle()}, buffer.size() / sizeof(T)) {}

  /// Host memory.
  explicit DeviceSpan(std::span<T> elements)
      : DeviceSpan(host_device(), {elements.data()}, elements.size()) {}

  const Device& device() const { return *device_; }
  Address address() const { return address_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }

  DeviceSpan subspan(size_t first, size_t count) const {
    device_bytes::require_within(first, count, size_);
    return {*device_, {address_.handle, address_.offset + first * sizeof(T)}, count};
  }

  /// From any device, through host memory if the two are unrelated. The spans must not overlap.
  void copy_from(const DeviceSpan& source) const {
    device_bytes::require_same_size(size_, source.size_);
    device_bytes::copy(*device_, address_, *source.device_, source.address_, bytes());
  }

  void upload(std::span<const T> from) const {
    copy_from(DeviceSpan(std::span(const_cast<T*>(from.data()), from.size())));
  }

  void download(std::span<T> to) const { DeviceSpan(to).copy_from(*this); }

  void zero() const {
    if (size_ > 0) {
      device_->zero(address_, bytes());
    }
  }

 private:
  const Device* device_;
  Address address_;
  size_t size_;
};

}  // namespace ferrule
