#include "cli/inputs/image_options.h"

#include <algorithm>
#include <cmath>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/formats/elements.h"

namespace ferrule::cli {
namespace {

media::Size parse_image_size(const std::string& text) {
  const std::vector<int64_t> sides = parse_sizes(text);
  const auto valid = [](int64_t side) { return side >= 1 && side <= media::kLongestSide; };
  if (sides.empty() || sides.size() > 2 || !std::all_of(sides.begin(), sides.end(), valid)) {
    fail_usage("\"{}\" is not SIDE or HEIGHTxWIDTH, from 1 to {}", text, media::kLongestSide);
  }
  return {sides.front(), sides.back()};
}

media::Layout parse_layout(const std::string& text) {
  return parse_choice(text, {"nchw", "nhwc"}) == "nchw" ? media::Layout::kChannelsFirst
                                                        : media::Layout::kChannelsLast;
}

std::vector<double> parse_deviation(const std::string& text) {
  std::vector<double> values = parse_reals(text);
  if (std::count(values.begin(), values.end(), 0.0) > 0) {
    fail_usage("cannot divide by 0");
  }
  return values;
}

media::ImageOptions combine(const ImageArguments& arguments, ferrule_element_type type) {
  media::ImageOptions options{.scale = 1.0 / 255};
  if (arguments.imagenet) {
    options = media::imagenet_options();
  }
  if (arguments.bgr) {
    std::reverse(options.mean.begin(), options.mean.end());
    std::reverse(options.deviation.begin(), options.deviation.end());
  }
  // A model that takes integers does its own normalising.
  if (is_integer(type)) {
    options = {.fallback_size = options.fallback_size, .crop = options.crop};
  }
  options.size = arguments.size;
  options.layout = arguments.layout;
  options.scale = arguments.scale.value_or(options.scale);
  options.mean = arguments.mean.value_or(options.mean);
  options.deviation = arguments.deviation.value_or(options.deviation);
  options.bgr = arguments.bgr;
  return options;
}

}  // namespace

std::vector<Option> image_options(ImageArguments& arguments) {
  std::vector<Option> options = {
      {"--preset", "imagenet", "Scale the shorter side, crop the centre, and normalise",
       [&](const std::string& text) {
         arguments.imagenet = !parse_choice(text, {"imagenet"}).empty();
       }},
      {"--size", "HxW", "The size to give the model (default: the input's, else the image's)",
       [&](const std::string& text) { arguments.size = parse_image_size(text); }},
      {"--layout", "nchw|nhwc", "Channels first or last (default: told from the input's shape)",
       [&](const std::string& text) { arguments.layout = parse_layout(text); }},
      {"--scale", "X", "Multiply 0..255 by this (default: 1/255, or 1 for integer inputs)",
       [&](const std::string& text) { arguments.scale = parse_real(text); }},
      {"--mean", "X[,X,X]", "Then subtract this",
       [&](const std::string& text) { arguments.mean = parse_reals(text); }},
      {"--std", "X[,X,X]", "Then divide by this",
       [&](const std::string& text) { arguments.deviation = parse_deviation(text); }},
      {"--bgr", "", "Order the channels blue, green, red; --mean and --std too",
       set_flag(arguments.bgr)},
  };
  for (Option& option : options) {
    option.group = "Images";
  }
  return options;
}

Value read_image(std::string_view file, const ferrule_port& input,
                 const ImageArguments& arguments) {
  const ferrule_element_type type = input.element_type;
  Value tensor = media::image_tensor(media::Image(file), input, combine(arguments, type));
  if (type == FERRULE_FLOAT32) {
    return tensor;
  }
  if (!is_floating(type)) {
    for (float& sample : tensor.data<float>()) {
      sample = std::round(sample);
    }
  }
  return convert(tensor, type);
}

}  // namespace ferrule::cli
