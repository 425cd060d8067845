#include <algorithm>

#include "base/format.h"
#include "diagnose/explanation.h"
#include "diagnose/wording.h"

namespace ferrule {
namespace {

std::string cut_short(const std::string& list) {
  constexpr size_t kLongest = 60;
  return list.size() <= kLongest ? list : list.substr(0, list.rfind(',', kLongest)) + ", ...";
}

std::string providers_text(const Json& explanation) {
  std::string result;
  for (const Json& provider : explanation["providers"]) {
    const std::string name = without_controls(provider["name"]);
    const auto partitions = std::ranges::count_if(explanation["partitions"], [&](const Json& one) {
      return one["provider"] == provider["name"];
    });
    if (!provider["problem"].is_null()) {
      result += text("{}: unusable: {}\n", name, without_controls(provider["problem"]));
    } else {
      result += text("{} ({}): {}{}, {} of the work\n", name, without_controls(provider["device"]),
                     count_of(provider["nodes"], "node"),
                     partitions > 0 ? " in " + count_of(partitions, "partition") : "",
                     readable_share(provider["share"]));
    }
  }
  const auto nodes_on = [&](const Json& provider) {
    return std::ranges::count_if(explanation["nodes"],
                                 [&](const Json& node) { return node["provider"] == provider; });
  };
  if (const auto count = nodes_on("host")) {
    result += text("host: {} of shape arithmetic or control flow\n", count_of(count, "node"));
  }
  if (const auto count = nodes_on(nullptr)) {
    result += text("not run: {} (constant, unused or redundant)\n", count_of(count, "node"));
  }
  return result;
}

std::string static_shapes_text(const Json& partition) {
  std::string result = text("       static shapes: {} at load, {} since\n",
                            count_of(partition["compiled_at_load"], "compilation"),
                            partition["compiled_since"].get<size_t>());
  if (partition["compiled_at_load"] == 0) {
    result += "       not all its sizes are bounded, so new ones are compiled in a run\n";
  }
  for (const Json& padding : partition["padding"]) {
    result += text("       {}\n", without_controls(readable_padding(padding)));
  }
  return result;
}

std::string partitions_text(const Json& explanation) {
  const auto row = [](const auto&... cells) {
    return text("  {:>3}  {:<10} {:>6} {:>7} {:>9} {:>9}  {}\n", cells...);
  };
  std::string result =
      "\nPartitions\n" + row("", "provider", "nodes", "work", "bytes in", "bytes out", "positions");
  size_t index = 0;
  for (const Json& partition : explanation["partitions"]) {
    result += row(index++, without_controls(partition["provider"]), partition["nodes"].size(),
                  readable_share(partition["share"]), readable_bytes(partition["bytes_in"]),
                  readable_bytes(partition["bytes_out"]),
                  cut_short(without_controls(readable_positions(explanation, partition["nodes"]))));
    result += partition["static_shapes"].get<bool>() ? static_shapes_text(partition) : "";
  }
  return index > 0 ? result : "";
}

std::string reasons_text(const Json& explanation) {
  std::string result;
  Json provider;
  for (const Json& group : explanation["reasons"]) {
    if (provider != group["provider"]) {
      provider = group["provider"];
      result += text("\nNot on {}\n", without_controls(provider));
    }
    std::string ops;
    for (const auto& op : group["ops"].items()) {
      ops += text("{}{} {}", ops.empty() ? "" : ", ", op.value().get<size_t>(),
                  without_controls(op.key()));
    }
    result += text("  {}\n      {} at {}\n", without_controls(group["reason"]), ops,
                   cut_short(without_controls(readable_positions(explanation, group["nodes"]))));
  }
  return result;
}

std::string shapes_text(const Json& explanation) {
  std::string shapes;
  for (const auto& input : explanation["shapes"].items()) {
    shapes += text("{}{} {}", shapes.empty() ? "" : ", ", without_controls(input.key()),
                   input.value().is_null() ? "?" : json_text(input.value()));
  }
  return shapes.empty() ? "" : text("\nWork and bytes are for {}.\n", shapes);
}

}  // namespace

std::string explanation_as_text(const Json& explanation) {
  return providers_text(explanation) + partitions_text(explanation) + reasons_text(explanation) +
         shapes_text(explanation);
}

}  // namespace ferrule
