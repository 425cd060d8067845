#pragma once

#include <utility>

#include "graph/shape.h"
#include "ops/nn/window.h"

namespace ferrule::cpu {

/// The spatial sizes of a channels-last shape.
inline std::span<const int64_t> spatial_sizes(const Shape& stored) {
  return stored.range(1, stored.size() - 1);
}

/// The height and the width among some axes. The kernels take a line as an image of height 1.
inline std::pair<WindowAxis, WindowAxis> as_image(const WindowAxes& axes) {
  return {axes.size() >= 2 ? axes[axes.size() - 2] : WindowAxis(), axes.back()};
}

}  // namespace ferrule::cpu
