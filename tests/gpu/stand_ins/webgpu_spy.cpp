// Loaded globally ahead of the provider, it gets these calls and passes them on to wgpu-native.

#include <dlfcn.h>
#include <wgpu.h>

#include "tally.h"

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

using stand_in::add;
using stand_in::Count;
using stand_in::Mishap;

// NOLINTBEGIN(readability-identifier-naming)

WGPUComputePipeline wgpuDeviceCreateComputePipeline(WGPUDevice device,
                                                    const WGPUComputePipelineDescriptor* about) {
  add(Count::kCompiles);
  return REAL(wgpuDeviceCreateComputePipeline)(device, about);
}

WGPUBindGroup wgpuDeviceCreateBindGroup(WGPUDevice device, const WGPUBindGroupDescriptor* about) {
  add(Count::kPreparations);
  return REAL(wgpuDeviceCreateBindGroup)(device, about);
}

WGPUBuffer wgpuDeviceCreateBuffer(WGPUDevice device, const WGPUBufferDescriptor* about) {
  add(Count::kAllocations);
  add(Count::kLiveBuffers);
  WGPUBufferDescriptor asked = *about;
  asked.size = is_due(Mishap::kOutOfMemory) ? uint64_t{1} << 50 : asked.size;
  return REAL(wgpuDeviceCreateBuffer)(device, &asked);
}

void wgpuBufferRelease(WGPUBuffer buffer) {
  add(Count::kLiveBuffers, -1);
  REAL(wgpuBufferRelease)(buffer);
}

WGPUCommandEncoder wgpuDeviceCreateCommandEncoder(WGPUDevice device,
                                                  const WGPUCommandEncoderDescriptor* about) {
  if (is_due(Mishap::kLoss)) {
    wgpuDeviceDestroy(device);
  }
  return REAL(wgpuDeviceCreateCommandEncoder)(device, about);
}

void wgpuComputePassEncoderDispatchWorkgroups(WGPUComputePassEncoder pass, uint32_t x, uint32_t y,
                                              uint32_t z) {
  add(Count::kLaunches);
  REAL(wgpuComputePassEncoderDispatchWorkgroups)(pass, x, y, z);
}

void wgpuQueueWriteBuffer(WGPUQueue queue, WGPUBuffer buffer, uint64_t offset, const void* data,
                          size_t size) {
  add(Count::kBytesUp, static_cast<int64_t>(size));
  REAL(wgpuQueueWriteBuffer)(queue, buffer, offset, data, size);
}

const void* wgpuBufferGetConstMappedRange(WGPUBuffer buffer, size_t offset, size_t size) {
  add(Count::kBytesDown, static_cast<int64_t>(size));
  return REAL(wgpuBufferGetConstMappedRange)(buffer, offset, size);
}

// NOLINTEND(readability-identifier-naming)
