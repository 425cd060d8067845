#include "ops/nn/patches.h"

#include <utility>

#include "base/cancellation.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// The indices below `count` for which `start + index * step` lies in [0, size).
IndexRange indices_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  const int64_t begin = start >= 0 ? 0 : ceil_div(-start, step);
  const int64_t end = start + (count - 1) * step < size ? count : ceil_div(size - start, step);
  return {begin, std::max(begin, end)};
}

}  // namespace

IndexRange taps_inside(const WindowAxis& axis, int64_t output) {
  return indices_inside(axis.position(output, 0), axis.dilation, axis.kernel, axis.input);
}

Patches::Patches(WindowAxes axes) : axes_(std::move(axes)) {
  for (const WindowAxis& axis : axes_) {
    taps_ *= axis.kernel;
    positions_ *= axis.output;
    plane_size_ *= axis.input;
  }
}

bool Patches::is_plane() const {
  return std::all_of(axes_.begin(), axes_.end(), [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
  });
}

void Patches::for_each_run(int64_t tap, IndexRange positions,
                           FunctionRef<void(IndexRange, int64_t)> body) const {
  check_cancelled();
  const size_t last = axes_.size() - 1;
  Shape taps(axes_.size());
  Shape outputs(axes_.size());
  int64_t rest = positions.begin;
  for (size_t axis = axes_.size(); axis-- > 0;) {
    taps[axis] = tap % axes_[axis].kernel;
    tap /= axes_[axis].kernel;
    outputs[axis] = rest % axes_[axis].output;
    rest /= axes_[axis].output;
  }
  const WindowAxis& inner = axes_[last];
  const IndexRange inside =
      indices_inside(inner.position(0, taps[last]), inner.stride, inner.output, inner.input);
  for (int64_t line = positions.begin - outputs[last]; line < positions.end; line += inner.output) {
    const IndexRange run = {std::max(line + inside.begin, positions.begin),
                            std::min(line + inside.end, positions.end)};
    bool reads = run.size() > 0;
    int64_t row = 0;
    for (size_t axis = 0; axis < last && reads; ++axis) {
      const int64_t place = axes_[axis].position(outputs[axis], taps[axis]);
      reads = axes_[axis].contains(place);
      row = row * axes_[axis].input + place;
    }
    if (reads) {
      body(run, row * inner.input + inner.position(run.begin - line, taps[last]));
    }
    for (size_t axis = last; axis-- > 0 && ++outputs[axis] == axes_[axis].output;) {
      outputs[axis] = 0;
    }
  }
}

}  // namespace ferrule
