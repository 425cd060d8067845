#include "media/exif.h"

#include "media/fields.h"

namespace ferrule::media {
namespace {

using namespace std::string_view_literals;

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

std::string_view exif_of_png(std::string_view file) {
  for (const PngChunk& chunk : png_chunks(file)) {
    if (chunk.type == "eXIf") {
      return chunk.data;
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
    exif = exif_of_png(file);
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
