#include "base/format.h"

#include <algorithm>

namespace ferrule {

std::string to_string(std::span<const int64_t> values) {
  std::string result = "[";
  for (size_t index = 0; index < values.size(); ++index) {
    result += index > 0 ? "," : "";
    result += std::to_string(values[index]);
  }
  return result + "]";
}

std::string quoted_list(std::span<const std::string> names) {
  constexpr size_t kMostShown = 12;
  const size_t shown = std::min(names.size(), kMostShown);
  std::string result = names.empty() ? "none" : "";
  for (size_t index = 0; index < shown; ++index) {
    const char* separator = index + 1 == names.size() ? " and " : ", ";
    result += text("{}\"{}\"", index == 0 ? "" : separator, names[index]);
  }
  return shown < names.size() ? text("{} and {} more", result, names.size() - shown) : result;
}

}  // namespace ferrule
