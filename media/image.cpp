#include "media/image.h"

#include <fmt/core.h>
#include <stb_image.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "ferrule/ferrule.hpp"
#include "media/exif.h"
#include "media/fields.h"

namespace ferrule::media {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  size_t offset;
  std::string_view signature;
  bool decodable;
};

constexpr std::array kFormats = {
    Format{"PNG", 0, "\x89PNG", true},   Format{"JPEG", 0, "\xFF\xD8\xFF", true},
    Format{"GIF", 0, "GIF8", true},      Format{"BMP", 0, "BM", true},
    Format{"WebP", 8, "WEBPVP8", false}, Format{"HEIC", 4, "ftyphei", false},
    Format{"AVIF", 4, "ftypavi", false}, Format{"TIFF", 0, "II*\0"sv, false},
    Format{"TIFF", 0, "MM\0*"sv, false},
};

const Format* find_format(std::string_view file) {
  const auto* format = std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& f) {
    return file.size() > f.offset && file.substr(f.offset).starts_with(f.signature);
  });
  return format == kFormats.end() ? nullptr : format;
}

bool has_all_bitmap_rows(std::string_view bytes) {
  constexpr size_t kOldestHeader = 12;
  const Fields file{bytes, false};
  const size_t side = file.number(14, 4) == kOldestHeader ? 2 : 4;
  const size_t row = (file.number(18, side) * file.number(20 + 2 * side, 2) + 31) / 32 * 4;
  // A negative height means that the top row comes first.
  const size_t rows = std::abs(int64_t{static_cast<int32_t>(file.number(18 + side, side))});
  const bool run_length_coded = side == 4 && (file.number(30, 4) == 1 || file.number(30, 4) == 2);
  const size_t present = file.slice(file.number(10, 4), bytes.size()).size();
  return run_length_coded || (row > 0 && present / row >= rows);
}

bool has_right_checksum(const PngChunk& chunk) {
  const auto* start = reinterpret_cast<const Bytef*>(chunk.type.data());
  return crc32_z(0, start, chunk.type.size() + chunk.data.size()) == chunk.checksum;
}

/// Finds the damage that the decoder overlooks: it fills in missing rows and ignores checksums.
bool is_intact(std::string_view file, const Format& format) {
  if (format.name == "PNG") {
    const std::vector<PngChunk> chunks = png_chunks(file);
    return std::all_of(chunks.begin(), chunks.end(), [](const PngChunk& chunk) {
      const bool decides_pixels =
          chunk.type == "IHDR" || chunk.type == "PLTE" || chunk.type == "IDAT";
      return !decides_pixels || has_right_checksum(chunk);
    });
  }
  return format.name != "BMP" || has_all_bitmap_rows(file);
}

[[noreturn]] void reject(const std::string& message) {
  throw Error(FERRULE_INVALID_FILE, message);
}

}  // namespace

bool looks_like_image(std::string_view file) {
  return find_format(file) != nullptr;
}

Image::Image(std::string_view file) : samples_(nullptr, stbi_image_free) {
  const Format* format = find_format(file);
  if (format == nullptr) {
    reject("not a PNG, JPEG, BMP or GIF image");
  }
  if (!format->decodable) {
    reject(fmt::format("{} images cannot be read; convert it to PNG or JPEG", format->name));
  }
  if (file.size() > INT_MAX) {
    reject("an image file may be at most 2 GB");
  }
  if (!is_intact(file, *format)) {
    reject(fmt::format("the {} image is damaged or cut off", format->name));
  }
  int width = 0;
  int height = 0;
  samples_.reset(stbi_load_16_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                                          static_cast<int>(file.size()), &width, &height,
                                          &channels_, 0));
  if (samples_ == nullptr || width == 0 || height == 0) {
    const char* reason = samples_ == nullptr ? stbi_failure_reason() : "no pixels";
    reject(fmt::format("the {} image is damaged or cut off, or is a rare variant ({})",
                       format->name,
                       reason == nullptr || *reason == '\0' ? "unexpected data" : reason));
  }
  size_ = {height, width};
  origin_ = samples_.get();
  column_step_ = channels_;
  row_step_ = column_step_ * width;
  orient(exif_orientation(file));
}

void Image::orient(int exif_orientation) {
  // 5 to 8 are 1 to 4 with the axes swapped first.
  if (exif_orientation > 4) {
    std::swap(size_.height, size_.width);
    std::swap(row_step_, column_step_);
    exif_orientation -= 4;
  }
  if (exif_orientation == 2 || exif_orientation == 3) {
    origin_ = pixel(0, size_.width - 1);
    column_step_ = -column_step_;
  }
  if (exif_orientation == 3 || exif_orientation == 4) {
    origin_ = pixel(size_.height - 1, 0);
    row_step_ = -row_step_;
  }
}

}  // namespace ferrule::media
