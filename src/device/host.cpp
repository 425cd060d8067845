#include <cstring>
#include <utility>

#include "base/memory.h"
#include "device/device.h"

namespace ferrule {
namespace {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(Memory memory)
      : Buffer(host_device(), memory.data(), memory.size()), memory_(std::move(memory)) {}

 private:
  Memory memory_;
};

class HostDevice final : public Device {
 public:
  std::string_view name() const override { return "host"; }
  bool uses_host_memory() const override { return true; }

  std::shared_ptr<Buffer> allocate(size_t bytes) const override {
    return std::make_shared<HostBuffer>(Memory(bytes));
  }

  void upload(Address to, const void* from, size_t bytes) const override {
    std::memcpy(pointer(to), from, bytes);
  }
  void download(void* to, Address from, size_t bytes) const override {
    std::memcpy(to, pointer(from), bytes);
  }
  void copy(Address to, Address from, size_t bytes) const override {
    std::memcpy(pointer(to), pointer(from), bytes);
  }
  void zero(Address to, size_t bytes) const override { std::memset(pointer(to), 0, bytes); }
  void wait() const override {}

 private:
  static std::byte* pointer(Address address) {
    return static_cast<std::byte*>(address.handle) + address.offset;
  }
};

}  // namespace

const Device& host_device() {
  static constexpr HostDevice kHost;
  return kHost;
}

}  // namespace ferrule
