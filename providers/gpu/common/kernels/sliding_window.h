#pragma once

#include <vector>

#include "plan/node.h"

namespace ferrule::gpu {

/// How the kernel of a convolution or a pool slides over the spatial axes.
class Window {
 public:
  struct Axis {
    Size input;
    int64_t taps;
    Size stride;
    Size dilation;
    Size pad_begin;
    Size pad_end;
  };

  /// The shapes are whole, with the batch and the channels.
  Window(const Attributes& attributes, const Shape& input, const Shape& output,
         const std::vector<int64_t>& taps);

  /// The window that slides over a ConvTranspose's result, with a place for each of its inputs.
  static Window transposed(const Attributes& attributes, const Shape& input, const Shape& output,
                           const std::vector<int64_t>& taps);

  const std::vector<Axis>& axes() const { return axes_; }
  int64_t tap_count() const;

  /// A tap's coordinates in the kernel, from its number.
  Coordinates tap_at(Expr number) const;

  /// The coordinates of the input that a tap reads for an output. The batch and the channel are
  /// those given for the output.
  Coordinates place_of(Coordinates output, Expr tap) const;

  Expr is_inside(const Coordinates& place) const;
  Expr is_inside_padding(const Coordinates& place) const;

 private:
  Window(const Attributes& attributes, const Shape& input, const std::vector<int64_t>& taps);

  /// Shares padding between the two ends, as `auto_pad` says. A negative total means none.
  void split_padding(const Size& total, Axis& axis) const;

  enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

  AutoPad auto_pad_;
  std::vector<Axis> axes_;
};

}  // namespace ferrule::gpu
