#pragma once

#include <mutex>
#include <optional>

#include "common/failure.h"
#include "driver.h"
#include "expendable_thread.h"
#include "handle.h"
#include "options.h"

namespace ferrule::gpu::webgpu {

/// An open device of WebGPU, its queue, and its errors.
///
/// WebGPU reports errors through callbacks, and wgpu-native ends the process if a failed object is
/// submitted. So calls are made under `lock`, and `check` is called before a result is used.
class Context {
 public:
  explicit Context(const Options& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Driver::Description& description() const { return description_; }
  const WGPULimits& limits() const { return limits_; }
  WGPUDevice device() const { return device_.get(); }

  std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  /// Throws the first error since the last check, and goes on throwing once the device is lost.
  void check();

  /// For commands that the next `flush` queues.
  WGPUCommandEncoder encoder();
  void flush();

  /// Queues a write of whole words, after the commands so far.
  void write(WGPUBuffer buffer, size_t offset, const void* from, size_t bytes);

  /// Returns when the queue is empty and its callbacks have run.
  void finish();

  /// Frees its memory as soon as the queue is done with it, whatever still refers to it.
  void destroy(WGPUBuffer buffer) noexcept;

 private:
  void open_device(WGPUAdapter adapter);
  void use_queue(FunctionRef<void()> call);
  void note(ferrule_code code, WGPUStringView message) noexcept;

  Driver::Description description_;
  WGPULimits limits_{};
  std::recursive_mutex mutex_;
  std::optional<Failure> failure_;
  ExpendableThread submitter_;
  Handle<WGPUInstance, wgpuInstanceRelease> instance_;
  Handle<WGPUDevice, wgpuDeviceRelease> device_;
  Handle<WGPUQueue, wgpuQueueRelease> queue_;
  Handle<WGPUCommandEncoder, wgpuCommandEncoderRelease> encoder_;
  size_t staged_bytes_ = 0;
};

}  // namespace ferrule::gpu::webgpu
