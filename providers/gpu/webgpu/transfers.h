#pragma once

#include <memory>

#include "context.h"

namespace ferrule::gpu::webgpu {

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(Context& context, size_t bytes, WGPUBufferUsage usage);
  ~DeviceBuffer() override { context_.destroy(get()); }

  WGPUBuffer get() const { return handle_.get(); }
  /// As many as were asked for. It has the rest of the last word too.
  size_t bytes() const { return bytes_; }

 private:
  Context& context_;
  size_t bytes_;
  Handle<WGPUBuffer, wgpuBufferRelease> handle_;
};

inline const DeviceBuffer& buffer_of(Range range) {
  return *static_cast<const DeviceBuffer*>(range.buffer);
}

/// Moves bytes. WebGPU moves only whole words, so the ends of other ranges are patched on the host,
/// which waits for the queue. The caller holds the context's lock.
class Transfers {
 public:
  explicit Transfers(Context& context);

  void upload(Range to, const void* from);
  void download(void* to, Range from);
  void copy(Range to, Range from);
  void zero(Range to);

 private:
  Context& context_;
  DeviceBuffer readback_;
  DeviceBuffer relay_;  // WebGPU does not copy within a buffer.
};

}  // namespace ferrule::gpu::webgpu
