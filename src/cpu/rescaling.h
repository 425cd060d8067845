#pragma once

#include "cpu/epilogue.h"
#include "kernels/integer_convolution.h"

namespace ferrule::cpu {

/// Extends the chain of a MatMulInteger or a ConvInteger over the nodes that `kernels::Rescaling`
/// can do, and takes them. `trailing_axes` of its result come after that of the output channels.
void extend_integer_chain(const Compiler& compiler, Chain& chain, size_t trailing_axes,
                          Taken& taken);

/// What the kernels of all such chains share: everything about a problem but its sizes and weights.
class IntegerChain {
 public:
  /// The step's inputs after those of `Chain`, and then any of the kernel's own.
  enum Input { kInputZero = Chain::kOwn, kOffsets, kScales, kOutputScale, kOutputZero, kOwn };

  explicit IntegerChain(const Chain& chain);

  /// The parts of a step that all integer chains share.
  static Step step(const Chain& chain, Layout layout);

  /// The problem may point at `quantization`, which this fills in.
  kernels::IntegerConvolution problem(const Call& call, kernels::Quantization& quantization) const;

 private:
  kernels::Activation activation_;
  bool is_input_signed_;
  bool is_output_signed_;
  bool has_one_scale_;
};

}  // namespace ferrule::cpu
