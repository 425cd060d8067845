#include "onnx/external_data.h"

#include <algorithm>
#include <charconv>

#include "onnx/foreign.h"

namespace ferrule::onnx {
namespace {

struct Reference {
  std::string location;
  size_t offset = 0;
  size_t length = 0;  ///< 0 if it is not given.
};

size_t parse_size(const std::string& key, const std::string& digits) {
  size_t size = 0;
  const char* end = digits.data() + digits.size();
  if (const auto result = std::from_chars(digits.data(), end, size);
      result.ec != std::errc() || result.ptr != end) {
    fail(ErrorCode::kInvalidFile, "the {} of its external data is \"{}\"", key, digits);
  }
  return size;
}

Reference parse_reference(const ExternalData::Entries& entries) {
  Reference reference;
  for (const auto& [key, value] : entries) {
    if (key == "location") {
      reference.location = value;
    } else if (key == "offset") {
      reference.offset = parse_size(key, value);
    } else if (key == "length") {
      reference.length = parse_size(key, value);
    }
  }
  if (reference.location.empty() || reference.location.find('\0') != std::string::npos) {
    fail(ErrorCode::kInvalidFile, "its external data has no valid location");
  }
  return reference;
}

std::string_view without_leading_dots(std::string_view location) {
  while (location.starts_with("./")) {
    location.remove_prefix(2);
  }
  return location;
}

}  // namespace

ExternalData::ExternalData(const Source& source) : source_(source) {
  const auto add_folder = [&](const std::string& folder) {
    if (auto real = real_path(folder); real && (folders_.empty() || *real != folders_.back())) {
      folders_.push_back(std::move(*real));
    }
  };
  if (source.data_folder) {
    add_folder(source.data_folder->empty() ? "." : *source.data_folder);
  }
  if (source.path && is_regular_file(*source.path)) {
    if (!source.data_folder) {
      add_folder(folder_of(*source.path));
    }
    add_folder(folder_of(real_path(*source.path).value_or(*source.path)));
  }
}

std::string ExternalData::resolve(const std::string& location) const {
  if (is_absolute(location)) {
    fail(ErrorCode::kInvalidFile,
         "external data \"{}\" is an absolute path, but must be relative to the model's folder",
         location);
  }
  if (folders_.empty() && !source_.data_folder) {
    fail(ErrorCode::kNotFound,
         "external data \"{}\" was not supplied, and the model is in no folder. Load the model by "
         "its path, or supply that file or its folder",
         location);
  }
  for (const std::string& folder : folders_) {
    const auto real = real_path(text("{}/{}", folder, location));
    if (!real) {
      continue;
    }
    const auto holds_it = [&](const std::string& allowed) { return is_below(*real, allowed); };
    if (std::ranges::none_of(folders_, holds_it)) {
      fail(ErrorCode::kInvalidFile,
           "external data \"{}\" leads outside the model's folder, to \"{}\". Copy it into \"{}\"",
           location, *real, folders_.front());
    }
    if (!is_regular_file(*real)) {
      fail(ErrorCode::kInvalidFile, "external data \"{}\" is not an ordinary file", location);
    }
    return *real;
  }
  fail(ErrorCode::kNotFound,
       "external data \"{}\" was not found in \"{}\". It must be copied along with the model",
       location, source_.data_folder ? *source_.data_folder : folders_.front());
}

std::unique_ptr<Contents> ExternalData::open(const std::string& location) const {
  for (const auto& [name, bytes] : source_.external_data) {
    if (without_leading_dots(name) == without_leading_dots(location)) {
      return std::make_unique<Contents>(bytes);
    }
  }
  return std::make_unique<Contents>(resolve(location));
}

std::optional<Extent> ExternalData::find(const Entries& entries, size_t size) {
  const auto [location, offset, length] = parse_reference(entries);
  if (length != 0 && length != size) {
    fail(ErrorCode::kInvalidFile, "it needs {} bytes, but its external data has length {}", size,
         length);
  }
  if (!unusable_.insert(location).second) {
    return std::nullopt;
  }
  if (!open_.contains(location)) {
    open_.emplace(location, open(location));
  }
  Contents& contents = *open_.at(location);
  if (offset > contents.size() || size > contents.size() - offset) {
    fail(ErrorCode::kInvalidFile,
         "its {} bytes at offset {} go past the end of external data \"{}\", which has {}: {}",
         size, offset, location, contents.size(),
         describe_foreign(contents).value_or("it is cut off, or belongs to another model"));
  }
  unusable_.erase(location);
  return Extent{&contents, offset, size};
}

}  // namespace ferrule::onnx
