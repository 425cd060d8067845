#pragma once

#include <optional>
#include <vector>

#include "ferrule/ferrule.hpp"
#include "media/image.h"

namespace ferrule::media {

/// The longest side that a picture is scaled to.
constexpr int64_t kLongestSide = 16384;

enum class Layout { kChannelsFirst, kChannelsLast };

/// A sample from 0 to 255 becomes `(sample * scale - mean) / deviation`.
struct ImageOptions {
  std::optional<Size> size;           ///< Default: the input's fixed sizes, else `fallback_size`.
  std::optional<Size> fallback_size;  ///< Default: the picture's own.
  std::optional<Layout> layout;       ///< Default: told from the input's shape.

  /// The picture keeps its proportions, and this share of its tighter side is kept around the
  /// centre. Default: the whole picture is stretched to the size.
  std::optional<double> crop;

  double scale = 1;
  std::vector<double> mean = {0};  ///< One for all channels, or one each, in the tensor's order.
  std::vector<double> deviation = {1};
  bool bgr = false;
};

/// What classifiers trained on ImageNet expect: 224 of 256 pixels, and that data set's statistics.
ImageOptions imagenet_options();

/// A float32 tensor with the rank, layout, size and number of channels that `input` takes. Colour
/// becomes grey and grey colour as needed; alpha is dropped, or added as opaque.
Value image_tensor(const Image& image, const ferrule_port& input, const ImageOptions& options);

}  // namespace ferrule::media
