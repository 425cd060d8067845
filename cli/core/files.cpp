#include "cli/core/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

[[noreturn]] void fail_to(std::string_view action, std::string_view name, int error = errno) {
  fail("cannot {} {}: {}", action, name, std::strerror(error));
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

/// The file that a path names once links are followed, whether or not it exists.
fs::path final_target(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = fs::absolute(path);
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMostLinks) {
      fail_to("write", path, ELOOP);
    }
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

/// A file keeps its permissions, and a new one gets the usual ones.
mode_t permissions_for(const fs::path& target) {
  const fs::file_status status = status_of(target);
  if (fs::exists(status)) {
    return static_cast<mode_t>(status.permissions());
  }
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

void replace_file(const std::string& path, std::string_view bytes) {
  const fs::path target = final_target(path);
  std::string draft = target.parent_path() / ".ferrule-XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) {
    fail_to("write", path);
  }
  fchmod(file.get(), permissions_for(target));  // Some file systems have no permissions to set.
  if (!write_all(file, bytes) || fsync(file.get()) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    fail_to("write", path, error);
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

std::string Descriptor::read_all(std::string_view name) const {
  struct stat status {};
  if (number_ < 0 || fstat(number_, &status) != 0) {
    fail_to("read", name);
  }
  std::string bytes;
  bytes.reserve(S_ISREG(status.st_mode) ? status.st_size : 0);
  std::string block(1 << 16, '\0');
  while (const ssize_t count = read(number_, block.data(), block.size())) {
    if (count > 0) {
      bytes.append(block, 0, count);
    } else if (errno != EINTR) {
      fail_to("read", name);
    }
  }
  return bytes;
}

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::string extension_of(const std::string& path) {
  return lower_case(fs::path(path).extension().string());
}

bool file_exists(const std::string& path) {
  return fs::exists(status_of(path));
}

bool is_folder(const std::string& path) {
  return fs::is_directory(status_of(path));
}

bool is_stream(const std::string& path) {
  return path == "-" || fs::is_other(status_of(path));
}

std::string read_file(const std::string& path) {
  static bool standard_input_taken = false;
  if (path == "-" && std::exchange(standard_input_taken, true)) {
    fail_usage("standard input can be read only once, but \"-\" is given twice");
  }
  const std::string name = display_name(path);
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.read_all(name);
}

std::string read_text_file(const std::string& path) {
  const std::string bytes = read_file(path);
  return within(display_name(path), [&] { return decode_text_file(bytes); });
}

void check_writable(const std::string& path) {
  if (is_stream(path)) {
    return;
  }
  const fs::path target = final_target(path);
  if (is_folder(target)) {
    fail_to("write", path, EISDIR);
  }
  if (access(target.parent_path().c_str(), W_OK) != 0 ||
      (file_exists(target) && access(target.c_str(), W_OK) != 0)) {
    fail_to("write", path);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  if (path == "-") {
    print(bytes);
  } else if (is_stream(path)) {
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.get() < 0 || !write_all(stream, bytes)) {
      fail_to("write", path);
    }
  } else {
    replace_file(path, bytes);
  }
}

}  // namespace ferrule::cli
