#pragma once

#include "device/span.h"
#include "graph/tensor.h"

// Tensors of plain elements, on whichever device they are.

namespace ferrule {

inline const Device& device_of(const Tensor& tensor) {
  return tensor.buffer() ? tensor.buffer()->device() : host_device();
}

inline DeviceSpan<std::byte> bytes_of(const Tensor& tensor) {
  if (!tensor.buffer()) {
    return DeviceSpan(std::span(tensor.raw(), tensor.bytes()));
  }
  return {device_of(tensor), {tensor.buffer()->handle(), tensor.offset()}, tensor.bytes()};
}

/// An uninitialised tensor.
inline Tensor allocate_on(const Device& device, ElementType element, const Shape& shape) {
  return {element, shape, device.allocate(element_count(shape) * element_size(element))};
}

inline Tensor copy_on(const Device& device, const Tensor& tensor) {
  Tensor copy = allocate_on(device, tensor.element(), tensor.shape());
  bytes_of(copy).copy_from(bytes_of(tensor));
  return copy;
}

/// The tensor itself if it is on the device, or else a copy there.
inline Tensor on_device(const Tensor& tensor, const Device& device) {
  return &device_of(tensor) == &device ? tensor : copy_on(device, tensor);
}

}  // namespace ferrule
