#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"
#include "kernels/window.h"

namespace ferrule::kernels {

/// A 2-D convolution from [batch, height.input, width.input, input_channels] to
/// [batch, height.output, width.output, output_channels]. `groups` divides both channel counts.
struct ConvolutionShape {
  int64_t batch = 1;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;
  WindowAxis height;
  WindowAxis width;
  /// The input is [batch, channels, height, width] instead. That costs nothing more where there
  /// are few channels, as in a first layer. The output is channels-last all the same.
  bool planar_input = false;
  /// A third axis, ahead of the height. Only the direct method has it, and not for planar input.
  WindowAxis layers;

  bool is_flat() const {
    return layers.input == 1 && layers.output == 1 && layers.kernel == 1 && layers.pad_begin == 0;
  }
  int64_t taps() const { return layers.kernel * height.kernel * width.kernel; }
  int64_t input_rows() const { return batch * layers.input * height.input; }
  int64_t output_pixels() const { return batch * layers.output * height.output * width.output; }
};

/// An algorithm, and with it a form of the packed weights.
enum class ConvolutionMethod : uint8_t {
  kDirect,  ///< Any shape.
  /// A group has as many output channels as input ones: one, or a few that divide a vector's lanes.
  /// Or it has one input channel, and too few output channels to fill a vector. No planar input.
  kDepthwise,
  /// F(2,3): one group, a 3x3 kernel, stride and dilation 1; no planar input. A NaN or an infinity
  /// in the input may turn each output of the tiles that read it into NaN.
  kWinograd2,
  kWinograd4,  ///< F(4,3), on the same terms.
  kScattered,  ///< For few output channels: one group and stride 1; no planar input.
};

/// Whether the method can compute the shape. The batch, image sizes and padding play no part.
bool convolution_method_applies(const Kernels& kernels, ConvolutionMethod method,
                                const ConvolutionShape& shape);

/// The method that should be fastest, whatever the team. It is correct for other image sizes too,
/// so a caller that does not know them yet may guess.
ConvolutionMethod best_convolution_method(const Kernels& kernels, const ConvolutionShape& shape);

size_t packed_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                ConvolutionMethod method);

/// Packs ONNX's dense [output_channels, input_channels / groups, kernel sizes...]. Of the shape,
/// the result depends on those sizes and `groups` alone.
void pack_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                      ConvolutionMethod method, const float* weights, float* packed);

/// Suffices for any team of up to `threads`.
size_t convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                 ConvolutionMethod method, int threads);

struct Convolution {
  ConvolutionShape shape;
  ConvolutionMethod method = ConvolutionMethod::kDirect;
  const float* input = nullptr;
  const float* weights = nullptr;  ///< From `pack_convolution`, for the same method.
  float* output = nullptr;
  int64_t output_stride = 0;  ///< Between pixels, to write part of a concatenation; 0 means dense.
  Epilogue epilogue;
  int64_t weights_stride = 0;  ///< Between images, if each has its own. Only depthwise ones may.
};

/// Throws if the method does not apply to the shape.
void convolve(const Kernels& kernels, Team& team, const Convolution& problem, std::byte* scratch);

}  // namespace ferrule::kernels
