#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace ferrule::media {

/// An open recording, in a state in which a codec can read it. Only plain WAV can be read from a
/// pipe, so anything else that comes through one is first copied to a temporary file.
class ByteSource {
 public:
  /// "-" is standard input. Throws `Error`.
  explicit ByteSource(const std::string& path);

  int descriptor() const { return fileno(file_.get()); }

  /// Nothing for a pipe.
  std::optional<int64_t> size() const { return size_; }

  /// The bytes from `offset` on, as far as there are any. Of a pipe it has only the first few.
  std::string peek(int64_t offset, size_t count) const;

 private:
  void copy_to_temporary_file();

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::optional<int64_t> size_;
  std::string start_of_pipe_;
};

}  // namespace ferrule::media
