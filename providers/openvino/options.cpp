#include "options.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "common/failure.h"
#include "common/letters.h"

namespace ferrule::openvino {
namespace {

/// The options of ONNX Runtime's provider that have no counterpart here.
constexpr auto kIgnoredOptions = std::to_array<std::string_view>(
    {"context", "device_id", "device_luid", "disable_dynamic_shapes", "enable_causallm",
     "enable_opencl_throttling", "enable_qdq_optimizer", "layout", "load_config", "model_priority",
     "num_of_threads", "num_streams", "reshape_input"});

std::string parse_device(const std::string& value) {
  std::string device = in_upper_case(value);
  const std::string kind = device.substr(0, device.find('.'));
  if (kind != "CPU" && kind != "GPU" && kind != "NPU") {
    throw Failure(FERRULE_INVALID_ARGUMENT, "device should be CPU, GPU or NPU, but is \"{}\"",
                  value);
  }
  return device;
}

std::string parse_precision(const char* value) {
  std::string precision = in_lower_case(value);
  // As ONNX Runtime's provider spells them.
  if (precision == "fp32" || precision == "fp16") {
    precision.erase(1, 1);
  } else if (precision == "accuracy") {
    precision = "f32";
  }
  if (precision != "f32" && precision != "f16" && precision != "bf16") {
    throw Failure(FERRULE_INVALID_ARGUMENT, "precision should be f32, f16 or bf16, but is \"{}\"",
                  value);
  }
  return precision;
}

/// Takes ONNX Runtime's "GPU" or "GPU_FP16".
void parse_device_type(const std::string& value, Options& options) {
  const size_t suffix = in_upper_case(value).rfind("_FP");
  options.device = parse_device(value.substr(0, suffix));
  if (suffix != std::string::npos) {
    options.precision = parse_precision(value.c_str() + suffix + 1);
  }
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

Options parse_options(const ferrule_host& host, std::span<const char* const> keys,
                      const char* const* values) {
  Options options;
  std::optional<std::string> device;
  std::optional<std::string> precision;
  const char* cache_dir = "";
  for (size_t index = 0; index < keys.size(); ++index) {
    const std::string_view key = keys[index];
    if (key == "device") {
      device = parse_device(values[index]);
    } else if (key == "device_type") {
      parse_device_type(values[index], options);
    } else if (key == "precision") {
      precision = parse_precision(values[index]);
    } else if (key == "cache_dir") {
      cache_dir = values[index];
    } else if (std::ranges::count(kIgnoredOptions, key) > 0) {
      const std::string warning =
          fmt::format("the OpenVINO option \"{}\" is ONNX Runtime's, and has no effect here{}", key,
                      key == "num_of_threads" ? ". Set the session's intra_op_num_threads" : "");
      host.write_log(host.log, FERRULE_LOG_WARNING, warning.c_str());
    } else {
      throw Failure(FERRULE_INVALID_ARGUMENT,
                    "unknown option \"{}\": its own are device, precision and cache_dir", key);
    }
  }
  options.device = device.value_or(options.device);
  options.precision = precision.value_or(options.precision);
  options.cache_dir = prepare_cache(cache_dir);
  return options;
}

}  // namespace ferrule::openvino
