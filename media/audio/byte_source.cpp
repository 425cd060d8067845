#include "media/audio/byte_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "ferrule/ferrule.hpp"
#include "media/fields.h"

namespace ferrule::media {
namespace {

[[noreturn]] void fail_system(std::string_view what, int error = errno) {
  throw Error(error == ENOENT ? FERRULE_NOT_FOUND : FERRULE_FAILED,
              fmt::format("{}: {}", what, std::strerror(error)));
}

/// Some of the first bytes of a pipe, which stay in it. None if it is no pipe.
std::string look_into_pipe(int descriptor) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return {};
  }
  std::string bytes(32, '\0');
  const ssize_t count = tee(descriptor, ends[1], bytes.size(), 0);
  bytes.resize(count > 0 && read(ends[0], bytes.data(), count) == count ? count : 0);
  std::ranges::for_each(ends, close);
  return bytes;
}

/// Whether its samples are not compressed: integers, floats, A-law, mu-law, or the extensible form.
bool is_plain_wav(std::string_view start) {
  constexpr auto kCodecs = std::to_array<size_t>({1, 3, 6, 7, 0xFFFE});
  const Fields fields{start, false};
  return start.starts_with("RIFF") && fields.slice(8, 8) == "WAVEfmt " &&
         std::ranges::count(kCodecs, fields.number(20, 2)) > 0;
}

}  // namespace

ByteSource::ByteSource(const std::string& path) : file_(nullptr, std::fclose) {
  if (path == "-" && isatty(STDIN_FILENO) != 0) {
    throw Error(FERRULE_INVALID_ARGUMENT, "it is a terminal: pipe a recording into it");
  }
  file_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"));
  struct stat status {};
  if (file_ == nullptr || fstat(descriptor(), &status) != 0) {
    fail_system("cannot read it");
  }
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  } else if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)) {
    throw Error(FERRULE_INVALID_ARGUMENT,
                S_ISDIR(status.st_mode) ? "it is a folder" : "it is a device, and no recording");
  } else if (start_of_pipe_ = look_into_pipe(descriptor()); !is_plain_wav(start_of_pipe_)) {
    copy_to_temporary_file();
  }
}

void ByteSource::copy_to_temporary_file() {
  decltype(file_) copy(std::tmpfile(), std::fclose);
  std::string block(1 << 16, '\0');
  size_ = 0;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file_.get())) {
    if (copy == nullptr || std::fwrite(block.data(), 1, count, copy.get()) != count) {
      fail_system("cannot copy it to a temporary file");
    }
    *size_ += static_cast<int64_t>(count);
  }
  if (std::ferror(file_.get()) != 0 || copy == nullptr || std::fflush(copy.get()) != 0 ||
      lseek(fileno(copy.get()), 0, SEEK_SET) != 0) {
    fail_system("cannot copy it to a temporary file");
  }
  file_ = std::move(copy);
}

std::string ByteSource::peek(int64_t offset, size_t count) const {
  if (!size_) {
    return start_of_pipe_.substr(std::min<size_t>(offset, start_of_pipe_.size()), count);
  }
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), count, offset), 0));
  return bytes;
}

}  // namespace ferrule::media
