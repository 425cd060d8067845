#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// A provider as a user asks for it.
struct ProviderRequest {
  std::string name;  ///< Or a path.
  std::map<std::string, std::string> options;
};

/// An item of `max_shapes` or `buckets`: a dimension with sizes of rank 1, or an input with shapes.
struct SizeItem {
  std::string quoted;  ///< For errors: `buckets: "batch=1|4"`.
  std::string name;
  std::vector<std::vector<int64_t>> choices;
};

/// The options that the host applies for any provider, checked as far as they can be without a
/// model. docs/offload.md describes them.
struct PlacementOptions {
  std::vector<std::string> block_nodes;
  std::vector<std::string> block_ops;
  std::vector<std::string> block_tensors;
  size_t min_ops = 1;
  size_t max_partitions = SIZE_MAX;
  bool strict = false;
  std::vector<SizeItem> max_shapes;
  std::vector<SizeItem> buckets;
  std::map<std::string, double> pad_values;

  /// All the others, which go to the provider.
  std::map<std::string, std::string> device;
};

/// Whether the key, in any letter case, is the host's and so does not go to the provider.
bool is_placement_option(std::string_view key);

PlacementOptions parse_placement_options(const std::map<std::string, std::string>& options);

/// What stands between the commas, trimmed. Empty items are dropped.
std::vector<std::string> list_items(std::string_view list);

}  // namespace ferrule
