#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace ferrule::media {

struct Size {
  int64_t height = 0;
  int64_t width = 0;
};

/// Whether the bytes begin as those of a picture do, in a format that can be decoded or not.
bool looks_like_image(std::string_view file);

/// A decoded picture, upright, in 16-bit samples: grey, grey and alpha, RGB or RGBA.
class Image {
 public:
  /// Decodes a PNG, JPEG, BMP or GIF file, or throws `Error`.
  explicit Image(std::string_view file);

  Size size() const { return size_; }
  int channels() const { return channels_; }

  const uint16_t* pixel(int64_t row, int64_t column) const {
    return origin_ + row * row_step_ + column * column_step_;
  }

 private:
  /// Turns and mirrors by changing the steps, so that no pixel moves.
  void orient(int exif_orientation);

  std::unique_ptr<uint16_t, void (*)(void*)> samples_;
  Size size_;
  int channels_ = 0;
  const uint16_t* origin_ = nullptr;
  ptrdiff_t row_step_ = 0;
  ptrdiff_t column_step_ = 0;
};

}  // namespace ferrule::media
