#include "media/exif.h"

#include <algorithm>
#include <cstddef>

namespace ferrule::media {
namespace {

using namespace std::string_view_literals;

/// Reads fields at offsets that a file supplies. Whatever lies past the end is zero or empty.
struct Fields {
  std::string_view bytes;
  bool big_endian = true;

  std::string_view slice(size_t offset, size_t size) const {
    return bytes.substr(std::min(offset, bytes.size()), size);
  }

  size_t number(size_t offset, size_t size) const {
    const std::string_view field = slice(offset, size);
    size_t value = 0;
    for (size_t i = 0; field.size() == size && i < size; ++i) {
      value = value << 8 | static_cast<unsigned char>(field[big_endian ? i : size - 1 - i]);
    }
    return value;
  }
};

/// A segment is 0xFF, a marker, and a length that counts itself.
std::string_view exif_of_jpeg(const Fields& file) {
  constexpr size_t kFill = 0xFF;
  constexpr size_t kApp1 = 0xE1;
  constexpr size_t kStartOfScan = 0xDA;
  constexpr std::string_view kTag = "Exif\0\0"sv;
  for (size_t at = 2; file.number(at, 1) == kFill && file.number(at + 1, 1) != kStartOfScan;) {
    const size_t marker = file.number(at + 1, 1);
    const size_t length = file.number(at + 2, 2);
    const std::string_view payload = file.slice(at + 4, length - 2);
    if (marker == kApp1 && payload.starts_with(kTag)) {
      return payload.substr(kTag.size());
    }
    at += marker == kFill ? 1 : 2 + length;
  }
  return {};
}

/// A chunk is a length, a type, the data and a checksum.
std::string_view exif_of_png(const Fields& file) {
  for (size_t at = 8; at < file.bytes.size(); at += 12 + file.number(at, 4)) {
    if (file.slice(at + 4, 4) == "eXIf") {
      return file.slice(at + 8, file.number(at, 4));
    }
  }
  return {};
}

}  // namespace

int exif_orientation(std::string_view file) {
  constexpr size_t kOrientationTag = 0x0112;
  constexpr size_t kEntrySize = 12;

  std::string_view exif;
  if (file.starts_with("\xFF\xD8")) {
    exif = exif_of_jpeg({file});
  } else if (file.starts_with("\x89PNG")) {
    exif = exif_of_png({file});
  }
  const Fields tiff{exif, exif.starts_with("MM")};
  const size_t directory = tiff.number(4, 4);
  for (size_t i = 0; i < tiff.number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntrySize;
    if (tiff.number(entry, 2) == kOrientationTag) {
      const size_t orientation = tiff.number(entry + 8, 2);
      return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
    }
  }
  return 1;
}

}  // namespace ferrule::media
