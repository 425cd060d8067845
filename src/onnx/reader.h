#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  /// Initializers for the main graph, by name: see onnx/amendments.h.
  std::map<std::string, Tensor> initializers;
  /// The tensors that are to be the inputs and outputs, if not the model's own. Reading leaves that
  /// to runtime/slice.h.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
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
/// wrong, but those of the source's `inputs` go to `annotations`.
///
/// Throws if the bytes are not a whole ONNX model, or exceed what onnx/limits.h allows. Anything
/// else that is wrong, such as missing external data or a name that nothing defines, goes to
/// `problems`, and a value with no producer and no data stands in, so that the graph can still be
/// inspected.
Model read_model(const Source& source, Team& team, Problems& problems, IsBuiltIn is_built_in,
                 std::vector<Port>* annotations = nullptr);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a serialised TensorProto.
NamedTensor read_tensor(std::span<const std::byte> bytes);

}  // namespace ferrule
