#pragma once

#include <vector>

#include "media/image.h"

namespace ferrule::media {

/// Scales the picture to `scaled` and returns the `window` at its centre, as interleaved samples
/// from 0 to 255. The filter is the antialiased bilinear one of Pillow and torchvision, with their
/// treatment of edges and their rounding of the window's place, since models are trained on those.
std::vector<float> resample(const Image& image, Size scaled, Size window);

}  // namespace ferrule::media
