#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/nodes.h"

// OpenVINO narrows int64 to 32 bits, and gathers zeros for an index that is out of range, both in
// silence. So the integers that enter a partition are checked before each run.

namespace ferrule::openvino {

struct Range {
  int64_t lowest;
  int64_t highest;
};

inline constexpr Range kInt32Range = {INT32_MIN, INT32_MAX};

template <typename T>
std::optional<int64_t> first_outside(std::span<const T> values, Range range) {
  const auto found = std::ranges::find_if(
      values, [&](int64_t value) { return value < range.lowest || value > range.highest; });
  return found != values.end() ? std::optional<int64_t>(*found) : std::nullopt;
}

/// Whether any huge number means the same in this input, as in the bounds of a Slice.
bool may_saturate(const HostNode& node, size_t position);

/// What one node needs of one input of the graph.
class InputRange {
 public:
  static std::vector<InputRange> all_of(const ferrule_graph& graph);

  /// The same check at concrete sizes.
  InputRange bound_to(std::span<const HostValue* const> values) const;

  void check(const ferrule_launch& launch) const;

 private:
  size_t position_ = 0;  // Among the graph's inputs.
  size_t value_ = 0;
  std::string reader_;
  std::optional<size_t> gathered_;  // The value that it holds indices into.
  int64_t axis_ = 0;

  Range range_ = kInt32Range;
  bool is_int64_ = false;
  size_t bytes_ = 0;
};

}  // namespace ferrule::openvino
