#include "runtime/remembered_source.h"

#include "base/error.h"
#include "base/file.h"

namespace ferrule {
namespace {

/// Symbolic links stay as they are, since external data is looked for beside the link.
std::string absolute(const std::string& path) {
  return is_absolute(path) ? path : text("{}/{}", real_path(".").value_or("."), path);
}

}  // namespace

RememberedSource::RememberedSource(const Source& source) : source_(source) {
  source_.bytes = keep(source.bytes);
  for (auto& [location, bytes] : source_.external_data) {
    bytes = keep(bytes);
  }
  for (std::optional<std::string>* path : {&source_.path, &source_.data_folder}) {
    if (*path) {
      *path = absolute(**path);
    }
  }
}

const Source& RememberedSource::get() const {
  if (source_.path && !is_regular_file(*source_.path)) {
    fail(ErrorCode::kNotFound, "{} is no longer a file", subject());
  }
  return source_;
}

std::string RememberedSource::subject() const {
  return source_.path ? text("\"{}\"", *source_.path) : "its external data";
}

std::span<const std::byte> RememberedSource::keep(std::span<const std::byte> bytes) {
  return kept_.emplace_back(bytes.begin(), bytes.end());
}

}  // namespace ferrule
