#pragma once

#include <cstdint>
#include <span>

#include "graph/attributes.h"
#include "graph/dim.h"
#include "graph/shape.h"
#include "kernels/window.h"
#include "support/small_vector.h"

namespace ferrule {

/// Portable and tuned kernels describe an axis with the same plain struct.
using kernels::WindowAxis;
using WindowAxes = SmallVector<WindowAxis, 3>;

/// How the window of a convolution or a pool slides: the attributes `kernel_shape`, `strides`,
/// `dilations`, `pads`, `auto_pad` and `ceil_mode`. All sizes here are of the spatial axes alone.
class Window {
 public:
  /// For an operator whose kernel size comes from an input. It has no `ceil_mode`.
  explicit Window(const Attributes& attributes);

  /// For a pool, which must have a `kernel_shape`.
  static Window for_pool(const Attributes& attributes);

  /// Empty if the attribute is left out.
  const Shape& kernel_shape() const { return kernel_; }

  /// For shape rules. Checks the sizes and the attributes against each other.
  Dims output_sizes(std::span<const Dim> input, std::span<const Dim> kernel) const;

  /// For sizes that `output_sizes` has accepted. Padding is never negative. With `ceil_mode` the
  /// last window may overhang `pad_end`.
  WindowAxes resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const;

  /// As above, for a pool.
  WindowAxes resolve(std::span<const int64_t> input) const { return resolve(input, kernel_); }

 private:
  friend class TransposedWindow;

  enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

  bool pads_to_same() const {
    return auto_pad_ == AutoPad::kSameUpper || auto_pad_ == AutoPad::kSameLower;
  }

  void check(std::span<const Dim> input, std::span<const Dim> kernel) const;

  /// The stride, dilation and explicit padding of an axis.
  WindowAxis settings(size_t axis) const;

  /// Shares padding between the two ends. A negative total means none.
  void split_padding(int64_t total, WindowAxis& axis) const;

  Dim output_size(const WindowAxis& axis, const Dim& input, const Dim& kernel) const;

  Shape kernel_;
  Shape strides_;
  Shape dilations_;
  Shape pads_;
  AutoPad auto_pad_;
  bool ceil_mode_ = false;
};

/// A window that slides over an operator's result, and takes one position for each element of the
/// input. It has the attributes `output_padding` and `output_shape` too.
class TransposedWindow {
 public:
  explicit TransposedWindow(const Attributes& attributes);

  const Shape& kernel_shape() const { return window_.kernel_shape(); }

  /// As for `Window`.
  Dims output_sizes(std::span<const Dim> input, std::span<const Dim> kernel) const;

  /// The axes of the convolution that this transposes, so their `input` is the size of the result.
  WindowAxes resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const;

 private:
  /// The size of the result before padding is cut from it.
  Dim full_size(size_t axis, const Dim& input, const Dim& kernel) const;

  Dim output_size(size_t axis, size_t rank, const Dim& input, const Dim& kernel) const;

  Window window_;
  Shape output_padding_;
  Shape output_shape_;
};

}  // namespace ferrule
