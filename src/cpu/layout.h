#pragma once

#include <cstddef>

#include "graph/shape.h"

namespace ferrule::cpu {

/// How a value lies in memory. The graph and its shapes stay as ONNX has them, channels first; a
/// layout is only the provider's choice of storage, so nothing outside it ever meets one.
struct Layout {
  /// 0 for plain row-major order. Otherwise the shape is padded in front to this rank, as
  /// broadcasting would pad it, and then axis 1 is stored innermost.
  size_t channels_last_rank = 0;

  bool is_plain() const { return channels_last_rank == 0; }

  /// Where an axis of the padded shape is stored.
  size_t stored_axis(size_t axis) const {
    return is_plain() || axis == 0 ? axis : axis == 1 ? channels_last_rank - 1 : axis - 1;
  }

  Shape stored_shape(const Shape& shape) const {
    if (is_plain()) {
      return shape;
    }
    Shape stored(channels_last_rank, 1);
    const size_t padding = channels_last_rank - shape.size();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      stored[stored_axis(padding + axis)] = shape[axis];
    }
    return stored;
  }

  friend bool operator==(Layout, Layout) = default;
};

inline constexpr Layout kPlain;

}  // namespace ferrule::cpu
