#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace ferrule {

/// The absolute path with no symbolic link in it, or nothing if there is no such file.
std::optional<std::string> real_path(const std::string& path);

/// Whether the path leads to an ordinary file: no folder, pipe or device.
bool is_regular_file(const std::string& path);

/// The folder that holds the file: "." for a bare name.
std::string folder_of(const std::string& path);

/// What follows the last slash, if there is one.
inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// The names in a folder, sorted. None if it cannot be read.
std::vector<std::string> folder_entries(const std::string& folder);

bool is_absolute(std::string_view path);

/// Whether `path` is somewhere below `folder`. Both are real paths.
bool is_below(std::string_view path, std::string_view folder);

/// The bytes of a file, of a pipe or of someone's memory.
///
/// A file is read piece by piece, as asked for. It is never mapped: someone who overwrites it
/// meanwhile causes an error and not a SIGBUS.
class Contents {
 public:
  /// Opens a file, or reads a pipe to its end. Errors name the path.
  explicit Contents(const std::string& path);

  /// Borrows memory.
  explicit Contents(std::span<const std::byte> bytes);

  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents();

  size_t size() const { return size_; }

  /// Bytes within `size()`, which stay where they are as long as this object lives.
  std::string_view view(size_t offset, size_t length);

  /// Copies bytes within `size()` and keeps nothing. Any number of threads may call it at once.
  void copy(size_t offset, std::span<std::byte> destination) const;

 private:
  void read_stream();
  void reserve_image();

  Descriptor descriptor_;
  size_t size_ = 0;
  /// All the bytes, unless they are in a file.
  const char* memory_ = nullptr;
  std::string streamed_;
  /// Address space as large as the file, of which only the blocks that were viewed take memory.
  char* image_ = nullptr;
  std::vector<bool> has_block_;
};

}  // namespace ferrule
