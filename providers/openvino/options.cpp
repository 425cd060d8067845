#include "options.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "failure.h"

namespace ferrule::openvino {
namespace {

/// Moves the letters of the alphabet that starts with `from` to the one that starts with `to`.
std::string with_case(std::string text, char from, char to) {
  std::ranges::transform(text, text.begin(), [&](char letter) {
    return letter >= from && letter < from + 26 ? static_cast<char>(letter - from + to) : letter;
  });
  return text;
}

std::string parse_device(const char* value) {
  std::string device = with_case(value, 'a', 'A');
  const std::string kind = device.substr(0, device.find('.'));
  if (kind != "CPU" && kind != "GPU" && kind != "NPU") {
    throw Failure(FERRULE_INVALID_ARGUMENT, "device should be CPU, GPU or NPU, but is \"{}\"",
                  value);
  }
  return device;
}

std::string parse_precision(const char* value) {
  std::string precision = with_case(value, 'A', 'a');
  if (precision == "fp32" || precision == "fp16") {  // As ONNX Runtime's provider spells them.
    precision.erase(1, 1);
  }
  if (precision != "f32" && precision != "f16" && precision != "bf16") {
    throw Failure(FERRULE_INVALID_ARGUMENT, "precision should be f32, f16 or bf16, but is \"{}\"",
                  value);
  }
  return precision;
}

/// The path is made absolute, since compiling may happen after a change of directory.
std::string prepare_cache(const char* value) {
  if (*value == '\0') {
    return {};
  }
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(value, error);
  if (!error) {
    std::filesystem::create_directories(folder, error);
  }
  if (!error && access(folder.c_str(), R_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    throw Failure(FERRULE_INVALID_ARGUMENT, "cache_dir \"{}\" cannot be used as a folder: {}",
                  value, error.message());
  }
  return folder;
}

}  // namespace

Options parse_options(std::span<const char* const> keys, const char* const* values) {
  Options options;
  const char* cache_dir = "";
  for (size_t index = 0; index < keys.size(); ++index) {
    const std::string_view key = keys[index];
    if (key == "device") {
      options.device = parse_device(values[index]);
    } else if (key == "precision") {
      options.precision = parse_precision(values[index]);
    } else if (key == "cache_dir") {
      cache_dir = values[index];
    } else {
      throw Failure(FERRULE_INVALID_ARGUMENT,
                    "unknown option \"{}\": its own are device, precision and cache_dir", key);
    }
  }
  options.cache_dir = prepare_cache(cache_dir);
  return options;
}

}  // namespace ferrule::openvino
