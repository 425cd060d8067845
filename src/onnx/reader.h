#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/problems.h"
#include "base/team.h"
#include "graph/model.h"

namespace ferrule {

/// Where a model and its external data are.
struct Source {
  /// The file, or else the model is in `bytes`.
  std::optional<std::string> path;
  std::span<const std::byte> bytes;
  /// External data files that are in memory, by the location that the model gives.
  std::map<std::string, std::span<const std::byte>> external_data;
  /// Where the other external data files are, if not beside `path`.
  std::optional<std::string> data_folder;
  /// Replacements for initializers of the main graph, by name.
  std::map<std::string, Tensor> initializers;
};

/// Whether an operator of the default domain is implemented. A local function cannot override one
/// that is.
using IsBuiltIn = bool (*)(std::string_view op);

/// Reads a model. The result refers to neither the file nor the bytes.
///
/// Nodes come out in running order. Initializers (dense or sparse) and Constant nodes become
/// constants, calls of local functions are inlined, and what a body reads from enclosing graphs
/// becomes captures. Inputs get their declared type, with a fresh symbol for each dimension that is
/// not fixed: two with one name are often not equal. Inner annotations are dropped, being often
/// wrong.
///
/// Throws if the bytes are not a whole ONNX model, or exceed what onnx/limits.h allows. Anything
/// else that is wrong, such as missing external data or a name that nothing defines, goes to
/// `problems`, and a value with no producer and no data stands in, so that the graph can still be
/// inspected.
Model read_model(const Source& source, Team& team, Problems& problems, IsBuiltIn is_built_in);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a serialised TensorProto.
NamedTensor read_tensor(std::span<const std::byte> bytes);

}  // namespace ferrule
