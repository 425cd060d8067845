#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

namespace ferrule::media {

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

struct PngChunk {
  std::string_view type;
  std::string_view data;
  size_t checksum;
};

/// The chunks before the closing one, as far as the file goes.
inline std::vector<PngChunk> png_chunks(std::string_view bytes) {
  const Fields file{bytes};
  std::vector<PngChunk> chunks;
  for (size_t at = 8; at < bytes.size() && file.slice(at + 4, 4) != "IEND";) {
    const size_t length = file.number(at, 4);
    chunks.push_back(
        {file.slice(at + 4, 4), file.slice(at + 8, length), file.number(at + 8 + length, 4)});
    at += 12 + length;
  }
  return chunks;
}

}  // namespace ferrule::media
