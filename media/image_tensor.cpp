#include "media/image_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "media/resample.h"

namespace ferrule::media {
namespace {

/// How the input wants its picture. A size is -1 where the model leaves it free.
struct Geometry {
  int64_t rank;
  Layout layout;
  int64_t channels;
  Size size;
};

[[noreturn]] void reject(const ferrule_port& input, const std::string& reason) {
  throw Error(FERRULE_INVALID_ARGUMENT, fmt::format("input \"{}\" {}", input.name, reason));
}

bool could_be_channels(int64_t size) {
  return size >= 1 && size <= 4;
}

/// `axes` are the last three of the input's shape.
Layout guess_layout(const std::array<int64_t, 3>& axes) {
  const bool last = (axes[2] == 3 && axes[0] != 3) ||
                    (!could_be_channels(axes[0]) && could_be_channels(axes[2])) ||
                    (axes[0] > 4 && axes[2] < 0);
  return last ? Layout::kChannelsLast : Layout::kChannelsFirst;
}

Geometry geometry_of(const ferrule_port& input, std::optional<Layout> chosen_layout) {
  if (input.kind != FERRULE_VALUE_TENSOR || input.rank == 0 || input.rank == 1 || input.rank > 5) {
    reject(input, "cannot take an image, which needs a tensor of rank 2 to 5");
  }
  if (input.rank == 2) {
    return {2, Layout::kChannelsFirst, 1, {input.shape[0], input.shape[1]}};
  }
  std::array<int64_t, 3> axes = {-1, -1, -1};
  if (input.rank > 0) {
    std::copy_n(input.shape + input.rank - 3, 3, axes.begin());
  }
  const int64_t rank = input.rank < 0 ? 4 : input.rank;
  const Layout layout = chosen_layout.value_or(guess_layout(axes));
  if (layout == Layout::kChannelsLast) {
    return {rank, layout, axes[2] < 0 ? 3 : axes[2], {axes[0], axes[1]}};
  }
  // In [batch,28,28] the free axis is the batch, and the picture is grey.
  const int64_t default_channels = rank == 3 ? 1 : 3;
  return {rank, layout, axes[0] < 0 ? default_channels : axes[0], {axes[1], axes[2]}};
}

/// Where the model fixes one side only, the other keeps the picture's proportions.
Size choose_size(Size fixed, Size picture, const ImageOptions& options) {
  if (options.size) {
    return *options.size;
  }
  if (fixed.height < 0 && fixed.width < 0) {
    return options.fallback_size.value_or(picture);
  }
  const auto in_proportion = [](double side, double from, double to) {
    return std::max<int64_t>(std::llround(side * to / from), 1);
  };
  return {
      fixed.height < 0 ? in_proportion(picture.height, picture.width, fixed.width) : fixed.height,
      fixed.width < 0 ? in_proportion(picture.width, picture.height, fixed.height) : fixed.width};
}

/// The smallest size with the picture's proportions of which `window` is at most the share `crop`.
Size cover(Size picture, Size window, double crop) {
  if (window.height * picture.width >= window.width * picture.height) {
    const auto height = static_cast<int64_t>(static_cast<double>(window.height) / crop);
    return {height, std::max(height * picture.width / picture.height, window.width)};
  }
  const auto width = static_cast<int64_t>(static_cast<double>(window.width) / crop);
  return {std::max(width * picture.height / picture.width, window.height), width};
}

/// One pixel with `to` channels from one with `from`. An even count includes alpha.
std::array<float, 4> convert_pixel(const float* pixel, int from, int64_t to, bool bgr) {
  const float alpha = from % 2 == 0 ? pixel[from - 1] : 255;
  if (from <= 2) {
    return {pixel[0], to == 2 ? alpha : pixel[0], pixel[0], alpha};
  }
  if (to <= 2) {
    return {0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2], alpha};  // ITU-R BT.601
  }
  return {pixel[bgr ? 2 : 0], pixel[1], pixel[bgr ? 0 : 2], alpha};
}

std::vector<int64_t> shape_of(const Geometry& geometry, Size size) {
  std::vector<int64_t> shape = {size.height, size.width};
  if (geometry.rank > 2) {
    const bool last = geometry.layout == Layout::kChannelsLast;
    shape.insert(last ? shape.end() : shape.begin(), geometry.channels);
    shape.insert(shape.begin(), geometry.rank - 3, 1);
  }
  return shape;
}

}  // namespace

ImageOptions imagenet_options() {
  return {.fallback_size = Size{224, 224},
          .crop = 224.0 / 256,
          .scale = 1.0 / 255,
          .mean = {0.485, 0.456, 0.406},
          .deviation = {0.229, 0.224, 0.225}};
}

Value image_tensor(const Image& image, const ferrule_port& input, const ImageOptions& options) {
  const Geometry geometry = geometry_of(input, options.layout);
  const int64_t channels = geometry.channels;
  if (!could_be_channels(channels)) {
    reject(input, fmt::format("would take {} channels, and an image has 1 to 4", channels));
  }
  for (const std::vector<double>* values : {&options.mean, &options.deviation}) {
    if (values->size() != 1 && std::ssize(*values) != channels) {
      reject(input, fmt::format("has {} channel{}, but the mean or deviation has {} values",
                                channels, channels == 1 ? "" : "s", values->size()));
    }
  }
  const Size size = choose_size(geometry.size, image.size(), options);
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > kLongestSide) {
    reject(input, fmt::format("would take an image of {}x{}, and a side may be 1 to {} pixels",
                              size.height, size.width, kLongestSide));
  }

  const Size scaled = options.crop ? cover(image.size(), size, *options.crop) : size;
  const std::vector<float> samples = resample(image, scaled, size);

  Value tensor = Value::tensor(FERRULE_FLOAT32, shape_of(geometry, size));
  const std::span<float> elements = tensor.data<float>();
  const int64_t pixels = size.height * size.width;
  const bool last = geometry.layout == Layout::kChannelsLast;
  for (int64_t i = 0; i < pixels; ++i) {
    const auto pixel =
        convert_pixel(&samples[i * image.channels()], image.channels(), channels, options.bgr);
    for (int64_t channel = 0; channel < channels; ++channel) {
      const double mean = options.mean[channel % options.mean.size()];
      const double deviation = options.deviation[channel % options.deviation.size()];
      elements[last ? i * channels + channel : channel * pixels + i] =
          static_cast<float>((pixel[channel] * options.scale - mean) / deviation);
    }
  }
  return tensor;
}

}  // namespace ferrule::media
