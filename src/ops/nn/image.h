#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/error.h"
#include "graph/dim.h"
#include "graph/tensor.h"
#include "ops/infer_context.h"

// Tensors of shape [batch, channels, spatial sizes...]. A plane is one channel of one image.

namespace ferrule {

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

/// Checks that an input, if it is present, has one value for each channel.
inline void require_per_channel(const InferContext& node, size_t index, const Dim& channels) {
  if (node.has_input(index) && node.input(index).shape) {
    require(compatible(node.shape(index), Dims{channels}),
            "input {} should have one value for each of {} channels, but has shape {}", index,
            channels, node.shape(index));
  }
}

}  // namespace ferrule
