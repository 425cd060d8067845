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
};

}  // namespace

const Device& host_device() {
  static constexpr HostDevice kHost;
  return kHost;
}

}  // namespace ferrule
