// The driver for WebGPU, on wgpu-native.

#include <array>

#include "entry.h"
#include "pipelines.h"
#include "transfers.h"

namespace ferrule::gpu {
namespace webgpu {
namespace {

class WebGpuDriver final : public Driver {
 public:
  explicit WebGpuDriver(const Options& options) : context_(options), transfers_(context_) {}

  const Description& description() const override { return context_.description(); }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    const auto guard = context_.lock();
    return std::make_unique<DeviceBuffer>(context_, bytes,
                                          WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
  }

  void upload(Range to, const void* from) override {
    const auto guard = context_.lock();
    transfers_.upload(to, from);
  }

  void download(void* to, Range from) override {
    const auto guard = context_.lock();
    transfers_.download(to, from);
  }

  void copy(Range to, Range from) override {
    const auto guard = context_.lock();
    transfers_.copy(to, from);
  }

  void zero(Range to) override {
    const auto guard = context_.lock();
    transfers_.zero(to);
  }

  void wait() override {
    const auto guard = context_.lock();
    context_.finish();
  }

  std::unique_ptr<Program> compile(const Step& step) override {
    const auto guard = context_.lock();
    return create_pipeline(context_, step.source);
  }

  std::unique_ptr<Recording> record(std::vector<Command> commands, bool /*repeats*/) override {
    const auto guard = context_.lock();
    return prepare_dispatches(context_, commands);
  }

 private:
  Context context_;
  Transfers transfers_;
};

}  // namespace
}  // namespace webgpu

Identity provider_identity() {
  static constexpr auto kIgnored = std::to_array<std::string_view>(
      {"enableGraphCapture", "powerPreference", "preferredLayout", "validationMode"});
  return {"webgpu", "Any GPU with a Vulkan driver, through WebGPU", kIgnored};
}

std::unique_ptr<Driver> open_driver(const ferrule_host& /*host*/, const Options& options) {
  return std::make_unique<webgpu::WebGpuDriver>(options);
}

}  // namespace ferrule::gpu
