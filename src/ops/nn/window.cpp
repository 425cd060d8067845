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

/// How far a kernel reaches, from its first tap to its last.
Dim extent_of(const Dim& kernel, int64_t dilation) {
  Dim extent = (kernel - 1) * dilation + 1;
  require(!kernel.is_known() || (extent.is_known() && extent.value() <= kLargestAttribute),
          "a kernel of size {} with dilation {} is too large", kernel, dilation);
  return extent;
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

void Window::split_padding(int64_t total, WindowAxis& axis) const {
  total = std::max<int64_t>(total, 0);
  axis.pad_begin = auto_pad_ == AutoPad::kSameUpper ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

Dim Window::output_size(const WindowAxis& axis, const Dim& input, const Dim& kernel) const {
  const Dim extent = extent_of(kernel, axis.dilation);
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
  }
  return max(size, 0);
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
      split_padding(axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input, axis);
    }
    axes.push_back(axis);
  }
  return axes;
}

TransposedWindow::TransposedWindow(const Attributes& attributes)
    : window_(attributes),
      output_padding_(read_list(attributes, "output_padding", 0)),
      output_shape_(read_list(attributes, "output_shape", 0)) {}

Dim TransposedWindow::full_size(size_t axis, const Dim& input, const Dim& kernel) const {
  const WindowAxis settings = window_.settings(axis);
  Dim size = (input - 1) * settings.stride + extent_of(kernel, settings.dilation) +
             (output_padding_.empty() ? 0 : output_padding_[axis]);
  require(size.is_known() || !input.is_known() || !kernel.is_known(),
          "a stride of {} is too large for size {}", settings.stride, input);
  return size;
}

Dim TransposedWindow::output_size(size_t axis, size_t rank, const Dim& input,
                                  const Dim& kernel) const {
  const WindowAxis settings = window_.settings(axis);
  const Dim full = full_size(axis, input, kernel);
  if (!output_shape_.empty()) {
    return output_shape_[output_shape_.size() - rank + axis];
  }
  return window_.pads_to_same() ? input * settings.stride
                                : full - settings.pad_begin - settings.pad_end;
}

Dims TransposedWindow::output_sizes(std::span<const Dim> input, std::span<const Dim> kernel) const {
  window_.check(input, kernel);
  require_length("output_padding", output_padding_, input.size());
  if (output_shape_.size() != input.size() + 2) {  // Some files list the batch and channels too.
    require_length("output_shape", output_shape_, input.size());
  }
  Dims sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    sizes.push_back(output_size(axis, input.size(), input[axis], kernel[axis]));
  }
  return sizes;
}

WindowAxes TransposedWindow::resolve(std::span<const int64_t> input,
                                     std::span<const int64_t> kernel) const {
  WindowAxes axes;
  for (size_t index = 0; index < input.size(); ++index) {
    WindowAxis axis = window_.settings(index);
    axis.output = input[index];
    axis.kernel = kernel[index];
    axis.input = output_size(index, input.size(), axis.output, axis.kernel).value();
    if (window_.pads_to_same() || !output_shape_.empty()) {
      window_.split_padding(full_size(index, axis.output, axis.kernel).value() - axis.input, axis);
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace ferrule
