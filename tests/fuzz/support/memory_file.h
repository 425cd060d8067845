#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "support/target.h"

namespace ferrule::fuzz {

/// An input, for readers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) {
    expect(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes), "there is room");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/dev/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_ = memfd_create("input", 0);
};

}  // namespace ferrule::fuzz
