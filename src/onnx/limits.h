#pragma once

#include <cstddef>
#include <cstdint>

// What keeps a small file from costing much time, memory or stack. docs/limits.md lists these.

namespace ferrule::onnx {

/// Bodies and function calls, one inside another. Also types, one inside another.
inline constexpr size_t kMostNesting = 100;

/// Nodes that come from inlining functions. A large node counts once for each `kBytesPerNode`.
inline constexpr size_t kMostInlinedNodes = 500'000;
inline constexpr size_t kBytesPerNode = 512;

inline constexpr size_t kMostAttributes = 256;
inline constexpr size_t kMostBodies = 16;

/// The sparse tensors of a model, together, once they are dense.
inline constexpr size_t kMostDensifiedBytes = size_t{1} << 30;

}  // namespace ferrule::onnx
