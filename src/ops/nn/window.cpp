#include "ops/nn/window.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"

namespace ferrule {
namespace {

/// Keeps products of two attributes, plus a size, far from overflow.
constexpr int64_t kLargestAttribute = INT32_MAX;

Shape read_list(const Attributes& attributes, std::string_view name, int64_t least) {
  Shape values = attributes.integers(name);
  for (const int64_t value : values) {
    require(value >= least && value <= kLargestAttribute,
            "attribute \"{}\" is {}, but its values should be from {} to {}", name, values, least,
            kLargestAttribute);
  }
  return values;
}

void require_length(std::string_view name, const Shape& values, size_t length) {
  require(values.empty() || values.size() == length,
          "attribute \"{}\" is {}, but this input needs {} values", name, values, length);
}

}  // namespace

Window::Window(const Attributes& attributes)
    : kernel_(read_list(attributes, "kernel_shape", 1)),
      strides_(read_list(attributes, "strides", 1)),
      dilations_(read_list(attributes, "dilations", 1)),
      pads_(read_list(attributes, "pads", 0)),
      // Some exporters write an empty string for the default.
      auto_pad_(attributes.string("auto_pad", "").empty()
                    ? AutoPad::kNotSet
                    : attributes.choice<AutoPad>("auto_pad",
                                                 {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  if (auto_pad_ != AutoPad::kNotSet) {
    pads_.clear();  // The standard forbids both; where files have both, `auto_pad` is what counts.
  }
}

Window Window::for_pool(const Attributes& attributes) {
  Window window(attributes);
  require(!window.kernel_.empty(), "attribute \"kernel_shape\" is missing");
  window.ceil_mode_ = attributes.flag("ceil_mode") && window.auto_pad_ == AutoPad::kNotSet;
  return window;
}

void Window::check(std::span<const Dim> input, std::span<const Dim> kernel) const {
  const auto listed = [](std::span<const Dim> dims) { return Dims(dims.begin(), dims.end()); };
  const auto empty = [](const Dim& size) { return size.is_known() && size.value() < 1; };
  require(!input.empty() && input.size() == kernel.size() && std::ranges::none_of(kernel, empty),
          "a kernel of shape {} cannot slide over spatial sizes {}", listed(kernel), listed(input));
  require(kernel_.empty() || compatible(to_dims(kernel_), kernel),
          "attribute \"kernel_shape\" is {}, but the kernel has shape {}", kernel_, listed(kernel));
  require_length("strides", strides_, input.size());
  require_length("dilations", dilations_, input.size());
  require_length("pads", pads_, 2 * input.size());
}

WindowAxis Window::settings(size_t axis) const {
  return {.stride = strides_.empty() ? 1 : strides_[axis],
          .dilation = dilations_.empty() ? 1 : dilations_[axis],
          .pad_begin = pads_.empty() ? 0 : pads_[axis],
          .pad_end = pads_.empty() ? 0 : pads_[pads_.size() / 2 + axis]};
}

Dim Window::output_size(const WindowAxis& axis, const Dim& input, const Dim& kernel) const {
  const Dim extent = (kernel - 1) * axis.dilation + 1;
  require(!kernel.is_known() || (extent.is_known() && extent.value() <= kLargestAttribute),
          "a kernel of size {} with dilation {} is too large", kernel, axis.dilation);
  if (pads_to_same()) {
    return ceil_div(input, axis.stride);
  }
  const Dim slack = input + axis.pad_begin + axis.pad_end - extent;
  Dim size = (ceil_mode_ ? ceil_div(slack, axis.stride) : floor_div(slack, axis.stride)) + 1;
  if (ceil_mode_ && axis.pad_end + axis.stride > extent.value()) {
    // No window may start in the padding at the end.
    size = min(size, ceil_div(input + axis.pad_begin, axis.stride));
  }
  if (size.is_known() && size.value() < 0) {
    require(input == 0, "a window of size {} does not fit in size {} with padding {} and {}",
            extent, input, axis.pad_begin, axis.pad_end);
    return 0;
  }
  return size;
}

Dims Window::output_sizes(std::span<const Dim> input, std::span<const Dim> kernel) const {
  check(input, kernel);
  Dims sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Dim taps = kernel_.empty() ? kernel[axis] : kernel_[axis];
    sizes.push_back(output_size(settings(axis), input[axis], taps));
  }
  return sizes;
}

WindowAxes Window::resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const {
  WindowAxes axes;
  for (size_t index = 0; index < input.size(); ++index) {
    WindowAxis axis = settings(index);
    axis.input = input[index];
    axis.kernel = kernel[index];
    axis.output = output_size(axis, axis.input, axis.kernel).value();
    if (pads_to_same()) {
      const int64_t reach = axis.position(axis.output - 1, axis.kernel - 1) + 1;
      const int64_t total = std::max<int64_t>(reach - axis.input, 0);
      axis.pad_begin = auto_pad_ == AutoPad::kSameUpper ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace ferrule
