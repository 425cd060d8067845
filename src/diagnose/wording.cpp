#include "diagnose/wording.h"

#include "base/format.h"

namespace ferrule {

std::string without_controls(const Json& name) {
  const std::string quoted = json_text(name);
  std::string result;
  for (size_t index = 1; index + 1 < quoted.size(); ++index) {
    const auto byte = static_cast<unsigned char>(quoted[index]);
    const auto next = static_cast<unsigned char>(quoted[index + 1]);
    if (byte == '\\' && (next == '"' || next == '\\')) {
      result += quoted[++index];
    } else if (byte == 0x7F || (byte == 0xC2 && next < 0xA0)) {
      result += text("\\u{:04x}", byte == 0x7F ? byte : next);
      index += byte == 0x7F ? 0 : 1;
    } else {
      result += quoted[index];
    }
  }
  return result;
}

std::string count_of(size_t count, const char* noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ferrule
