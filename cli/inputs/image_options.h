#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cli/core/command.h"
#include "media/image_tensor.h"

namespace ferrule::cli {

/// How the user wants pictures prepared. What is given here overrides the preset.
struct ImageArguments {
  bool imagenet = false;
  bool bgr = false;
  std::optional<media::Size> size;
  std::optional<media::Layout> layout;
  std::optional<double> scale;
  std::optional<std::vector<double>> mean;
  std::optional<std::vector<double>> deviation;
};

std::vector<Option> image_options(ImageArguments& arguments);

/// An image file as a tensor of the element type and shape that `input` takes.
Value read_image(std::string_view file, const ferrule_port& input, const ImageArguments& arguments);

}  // namespace ferrule::cli
