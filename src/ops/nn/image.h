#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/error.h"
#include "graph/attributes.h"
#include "graph/dim.h"
#include "graph/tensor.h"
#include "ops/infer_context.h"

// Tensors of shape [batch, channels, spatial sizes...]. A plane is one channel of one image.

namespace ferrule {

/// The shape of an input that need not have any spatial axis.
inline const Dims& channel_shape(const InferContext& node, size_t index) {
  const Dims& shape = node.shape(index);
  require(shape.size() >= 2, "input {} should have batch and channel axes, but has shape {}", index,
          shape);
  return shape;
}

/// The shape of an input that must have at least one spatial axis.
inline const Dims& image_shape(const InferContext& node, size_t index) {
  const Dims& shape = node.shape(index);
  require(shape.size() > 2,
          "input {} should have batch, channel and spatial axes, but has shape {}", index, shape);
  return shape;
}

inline Dims image_dims(const Dim& batch, const Dim& channels, std::span<const Dim> spatial) {
  Dims shape = {batch, channels};
  shape.insert(shape.end(), spatial.begin(), spatial.end());
  return shape;
}

inline std::span<const Dim> spatial_sizes(const Dims& shape) {
  return std::span(shape).subspan(2);
}

inline std::span<const int64_t> spatial_sizes(const Tensor& image) {
  return image.shape().range(2, image.rank());
}

inline int64_t plane_size(const Tensor& image) {
  return element_count(spatial_sizes(image));
}

inline int64_t plane_count(const Tensor& image) {
  return image.shape()[0] * image.shape()[1];
}

/// False only if `size` is sure not to be a multiple of `parts`.
inline bool may_divide(const Dim& size, int64_t parts) {
  return !size.is_known() || size.value() % parts == 0;
}

/// As `product`, but known sizes that overflow are an error, and not a size that fits any other.
inline Dim checked_product(std::span<const Dim> sizes) {
  const std::optional<Shape> known = to_shape(sizes);
  return known ? element_count(*known) : product(sizes);
}

/// Reads an attribute that counts something, and so is at least 1.
inline int64_t positive_integer(const Attributes& attributes, std::string_view name,
                                std::optional<int64_t> fallback = std::nullopt) {
  const int64_t value = fallback ? attributes.integer(name, *fallback) : attributes.integer(name);
  require(value > 0, "attribute \"{}\" is {}, but should be positive", name, value);
  return value;
}

/// Checks that an input, if it is present, has one value for each channel.
inline void require_per_channel(const InferContext& node, size_t index, const Dim& channels) {
  if (node.has_input(index) && node.input(index).shape) {
    require(compatible(node.shape(index), Dims{channels}),
            "input {} should have one value for each of {} channels, but has shape {}", index,
            channels, node.shape(index));
  }
}

}  // namespace ferrule
