#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace ferrule {
namespace {

constexpr size_t kBlockSize = size_t{16} << 10;

std::string last_error() {
  return std::generic_category().message(errno);
}

int open_for_reading(const std::string& path) {
  int number = -1;
  do {
    number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  } while (number < 0 && errno == EINTR);
  if (number < 0) {
    fail(ErrorCode::kNotFound, "cannot open \"{}\": {}", path, last_error());
  }
  return number;
}

}  // namespace

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) {
    return std::nullopt;
  }
  return resolved.data();
}

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::vector<std::string> folder_entries(const std::string& folder) {
  const auto close = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()), close);
  std::vector<std::string> names;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

bool is_absolute(std::string_view path) {
  return path.starts_with('/');
}

bool is_below(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) &&
         (folder.ends_with('/') || path[folder.size()] == '/');
}

Contents::Contents(const std::string& path) : descriptor_(open_for_reading(path)) {
  struct stat status {};
  if (fstat(descriptor_.number(), &status) != 0) {
    fail(ErrorCode::kNotFound, "cannot open \"{}\": {}", path, last_error());
  }
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  } else if (S_ISFIFO(status.st_mode)) {
    read_stream();
  } else if (S_ISDIR(status.st_mode)) {
    fail(ErrorCode::kNotFound, "\"{}\" is a folder: name a file in it", path);
  } else {
    fail(ErrorCode::kNotFound, "\"{}\" is a device, not a file or a pipe", path);
  }
}

Contents::Contents(std::span<const std::byte> bytes)
    : descriptor_(-1), size_(bytes.size()), memory_(reinterpret_cast<const char*>(bytes.data())) {}

Contents::~Contents() {
  if (image_ != nullptr) {
    munmap(image_, size_);
  }
}

void Contents::read_stream() {
  std::vector<char> piece(size_t{64} << 10);
  while (const ssize_t count = read(descriptor_.number(), piece.data(), piece.size())) {
    if (count > 0) {
      streamed_.append(piece.data(), count);
    } else if (errno != EINTR) {
      fail(ErrorCode::kFailed, "cannot read the pipe: {}", last_error());
    }
  }
  memory_ = streamed_.data();
  size_ = streamed_.size();
}

void Contents::reserve_image() {
  has_block_.resize(size_ / kBlockSize + 1);
  void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) {
    fail(ErrorCode::kOutOfMemory, "no address space for a file of {} bytes", size_);
  }
  // In huge pages, a few bytes from between the weights would cost as much as the weights.
  madvise(address, size_, MADV_NOHUGEPAGE);
  image_ = static_cast<char*>(address);
}

std::string_view Contents::view(size_t offset, size_t length) {
  if (length == 0) {
    return {};
  }
  if (memory_ != nullptr) {
    return {memory_ + offset, length};
  }
  if (image_ == nullptr) {
    reserve_image();
  }
  for (size_t block = offset / kBlockSize; block * kBlockSize < offset + length; ++block) {
    if (!has_block_[block]) {
      const size_t start = block * kBlockSize;
      const std::span<char> bytes(image_ + start, std::min(kBlockSize, size_ - start));
      copy(start, std::as_writable_bytes(bytes));
      has_block_[block] = true;
    }
  }
  return {image_ + offset, length};
}

void Contents::copy(size_t offset, std::span<std::byte> destination) const {
  if (memory_ != nullptr && !destination.empty()) {
    std::memcpy(destination.data(), memory_ + offset, destination.size());
    return;
  }
  while (!destination.empty()) {
    const ssize_t count =
        pread(descriptor_.number(), destination.data(), destination.size(), offset);
    if (count > 0) {
      offset += count;
      destination = destination.subspan(count);
    } else if (count == 0) {
      fail(ErrorCode::kFailed, "the file got shorter while it was being read");
    } else if (errno != EINTR) {
      fail(ErrorCode::kFailed, "cannot read the file: {}", last_error());
    }
  }
}

}  // namespace ferrule
