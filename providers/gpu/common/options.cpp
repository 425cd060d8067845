#include "options.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/failure.h"
#include "common/letters.h"

namespace ferrule::gpu {
namespace {

bool parse_switch(std::string_view key, const std::string& value,
                  std::initializer_list<std::string_view> off,
                  std::initializer_list<std::string_view> on) {
  if (std::ranges::count(off, value) + std::ranges::count(on, value) == 0) {
    throw Failure(FERRULE_INVALID_ARGUMENT, "{} should be {} or {}, but is \"{}\"", key,
                  *off.begin(), *on.begin(), value);
  }
  return std::ranges::count(on, value) > 0;
}

}  // namespace

Options parse_options(const ferrule_host& host, std::span<const char* const> keys,
                      const char* const* values, std::span<const std::string_view> ignored) {
  Options options;
  for (size_t index = 0; index < keys.size(); ++index) {
    const std::string_view key = keys[index];
    const std::string value = in_lower_case(values[index]);
    if (key == "device" || key == "device_id") {
      options.device = value;
    } else if (key == "precision") {
      options.is_float16 = parse_switch(key, value, {"f32", "fp32"}, {"f16", "fp16"});
    } else if (key == "allow_software") {
      options.allows_software =
          parse_switch(key, value, {"0", "false", "no", "off"}, {"1", "true", "yes", "on"});
    } else if (std::ranges::count(ignored, key) > 0) {
      const std::string warning =
          fmt::format("the option \"{}\" is ONNX Runtime's, and has no effect here", key);
      host.write_log(host.log, FERRULE_LOG_WARNING, warning.c_str());
    } else {
      throw Failure(FERRULE_INVALID_ARGUMENT,
                    "unknown option \"{}\": its own are device, precision and allow_software", key);
    }
  }
  return options;
}

size_t choose_device(const Options& options, std::span<const std::string> names) {
  const std::string& wanted = options.device;
  const bool is_number = !wanted.empty() && wanted.find_first_not_of("0123456789") == wanted.npos;
  for (size_t index = 0; index < names.size(); ++index) {
    if (is_number ? wanted == std::to_string(index)
                  : in_lower_case(names[index]).find(wanted) != std::string::npos) {
      return index;
    }
  }
  throw Failure(FERRULE_NOT_FOUND, "there is no device \"{}\". From number 0 on, there are: {}",
                wanted, fmt::join(names, "; "));
}

}  // namespace ferrule::gpu
