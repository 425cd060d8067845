#pragma once

#include <cstddef>
#include <cstdint>

// What keeps a small file from costing much time, memory or stack. docs/limits.md lists these.

namespace ferrule::onnx {

/// Bodies and function calls, one inside another. Also types, one inside another.
inline constexpr size_t kMostNesting = 100;

/// Nodes as they are written in the file: in the main graph, in bodies and in functions.
inline constexpr size_t kMostNodes = 1'000'000;

/// A value that a body reads from outside becomes an input of each body on the way to it, and of
/// their siblings. This is for all such inputs. A long name counts once for each `kBytesPerNode`.
inline constexpr size_t kMostCaptures = 1'000'000;

/// Nodes that come from inlining functions. A large node counts once for each `kBytesPerNode`.
inline constexpr size_t kMostInlinedNodes = 500'000;
inline constexpr size_t kBytesPerNode = 512;

inline constexpr size_t kMostAttributes = 256;
inline constexpr size_t kMostBodies = 16;

/// The sparse tensors of a model, together, once they are dense.
inline constexpr size_t kMostDensifiedBytes = size_t{1} << 30;

/// The text of a model's problems, each of which repeats the names of the nodes around it.
inline constexpr size_t kMostProblemBytes = size_t{16} << 20;

}  // namespace ferrule::onnx
