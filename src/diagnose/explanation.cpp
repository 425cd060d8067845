#include "diagnose/explanation.h"

#include <array>

#include "base/format.h"

namespace ferrule {

std::string readable_bytes(const Json& bytes) {
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB"};
  if (bytes.is_null() || bytes.get<double>() < 1000) {
    return bytes.is_null() ? "?" : text("{} B", bytes.get<size_t>());
  }
  double amount = bytes.get<double>() / 1000;
  size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1000;
  }
  return text("{:.1f} {}", amount, kUnits[unit]);
}

std::string readable_share(const Json& share) {
  return share.is_null() ? "?" : text("{:.1f}%", 100 * share.get<double>());
}

std::string readable_positions(const Json& explanation, const Json& nodes) {
  const auto node_at = [&](size_t index) -> const Json& {
    return explanation["nodes"][nodes[index].get<size_t>()];
  };
  const auto position_at = [&](size_t index) { return node_at(index)["position"].get<int64_t>(); };
  std::string result;
  for (size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
    while (last + 1 < nodes.size() && position_at(last + 1) == position_at(last) + 1 &&
           node_at(last + 1)["graph"] == node_at(first)["graph"]) {
      ++last;
    }
    const std::string graph = node_at(first)["graph"];
    result += text("{}{}{}{}", first > 0 ? ", " : "", graph.empty() ? "" : graph + "/",
                   position_at(first), last > first ? text("-{}", position_at(last)) : "");
  }
  return result;
}

std::string readable_padding(const Json& padding) {
  std::string buckets;
  for (const int64_t bucket : padding["buckets"]) {
    buckets += text("{}{}", buckets.empty() ? "" : "|", bucket);
  }
  const std::string dimension = padding["dimension"];
  if (padding["padded"] == "no") {
    return text("{} is not padded, so sizes other than {} are compiled exactly, in a run: {}",
                dimension, buckets, padding["reason"].get<std::string>());
  }
  return text("{} is padded to {}, {}", dimension, buckets,
              padding["padded"] == "proved" ? "which is proved safe" : "as pad_values vouches");
}

}  // namespace ferrule
