#include "kernels/sliding_window.h"

#include <algorithm>

namespace ferrule::gpu {
namespace {

constexpr size_t kSpatial = 2;  // The first such axis.

/// How far into the padded input the last of some windows reaches.
Size reach_of(const Window::Axis& axis, const Size& windows) {
  return (windows - 1) * axis.stride + axis.dilation * (axis.taps - 1) + 1;
}

}  // namespace

Window::Window(const Attributes& attributes, const Shape& input, const std::vector<int64_t>& taps)
    : auto_pad_(
          attributes.choice<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  decline_unless(input.size() == kSpatial + taps.size(), "the kernel does not suit the input");
  attributes.ignore({"kernel_shape", "ceil_mode"});
  const auto setting = [&](std::string_view name, size_t position, int64_t fallback) {
    const std::vector<int64_t> list = attributes.integers(name);
    return position < list.size() ? list[position] : fallback;
  };
  const int64_t is_explicit = auto_pad_ == AutoPad::kNotSet ? 1 : 0;
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    axes_.push_back({input[kSpatial + axis], taps[axis], setting("strides", axis, 1),
                     setting("dilations", axis, 1), is_explicit * setting("pads", axis, 0),
                     is_explicit * setting("pads", taps.size() + axis, 0)});
  }
}

Window::Window(const Attributes& attributes, const Shape& input, const Shape& output,
               const std::vector<int64_t>& taps)
    : Window(attributes, input, taps) {
  for (size_t index = 0; index < axes_.size() && auto_pad_ >= AutoPad::kSameUpper; ++index) {
    Axis& axis = axes_[index];
    split_padding(reach_of(axis, output[kSpatial + index]) - axis.input, axis);
  }
}

Window Window::transposed(const Attributes& attributes, const Shape& input, const Shape& output,
                          const std::vector<int64_t>& taps) {
  Window window(attributes, output, taps);
  std::vector<int64_t> extra = attributes.integers("output_padding");
  extra.resize(taps.size());
  if (!attributes.integers("output_shape").empty() || window.auto_pad_ >= AutoPad::kSameUpper) {
    for (size_t index = 0; index < taps.size(); ++index) {
      Axis& axis = window.axes_[index];
      window.split_padding(reach_of(axis, input[kSpatial + index]) + extra[index] - axis.input,
                           axis);
    }
  }
  return window;
}

void Window::split_padding(const Size& total, Axis& axis) const {
  const Size both = combine(total, 0, [](int64_t a, int64_t b) { return std::max(a, b); });
  axis.pad_begin = auto_pad_ == AutoPad::kSameUpper ? both / 2 : groups_of(both, 2);
  axis.pad_end = both - axis.pad_begin;
}

int64_t Window::tap_count() const {
  Size count = 1;
  for (const Axis& axis : axes_) {
    count = count * axis.taps;
  }
  return *count.known();
}

Coordinates Window::tap_at(Expr number) const {
  Coordinates tap(axes_.size(), 0);
  for (size_t axis = axes_.size(); axis-- > 0;) {
    tap[axis] = number % axes_[axis].taps;
    number = number / axes_[axis].taps;
  }
  return tap;
}

Coordinates Window::place_of(Coordinates output, Expr tap) const {
  const Coordinates offsets = tap_at(tap);
  for (size_t index = 0; index < axes_.size(); ++index) {
    const Axis& axis = axes_[index];
    Expr& place = output[kSpatial + index];
    place = place * axis.stride + offsets[index] * axis.dilation - axis.pad_begin;
  }
  return output;
}

Expr Window::is_inside(const Coordinates& place) const {
  Expr result = Expr::boolean(true);
  for (size_t index = 0; index < axes_.size(); ++index) {
    result = result && place[kSpatial + index] >= 0 && place[kSpatial + index] < axes_[index].input;
  }
  return result;
}

Expr Window::is_inside_padding(const Coordinates& place) const {
  Expr result = Expr::boolean(true);
  for (size_t index = 0; index < axes_.size(); ++index) {
    result = result && place[kSpatial + index] < axes_[index].input + axes_[index].pad_end;
  }
  return result;
}

}  // namespace ferrule::gpu
