#include "onnx/writer_opsets.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace ferrule::onnx {
namespace {

/// The first in which every operator has the inputs that a prepared node gives it.
constexpr int64_t kLowestWritten = 21;

/// Something that came with a later opset. Each field that is set narrows it down.
struct Novelty {
  int64_t since;
  std::string_view op;
  std::string_view attribute;
  ElementSet elements;  ///< Of any input or output.
};

constexpr ElementSet kBfloat16Only = {ElementType::kBfloat16};
constexpr ElementSet kHalfFloats = {ElementType::kFloat16, ElementType::kBfloat16};

constexpr auto kNovelties = std::to_array<Novelty>({
    {.since = 22, .elements = kBfloat16Only},
    {.since = 23, .elements = {ElementType::kFloat4E2M1}},
    {23, "DequantizeLinear", "output_dtype"},
    {23, "QuantizeLinear", "precision"},
    {23, "RMSNormalization"},
    {23, "RotaryEmbedding"},
    {.since = 24, .elements = {ElementType::kFloat8E8M0}},
    {24, "Cast", "round_mode"},
    {24, "SplitToSequence", {}, kBfloat16Only},
    {24, "Swish"},
    {24, "TensorScatter"},
    {24, "TopK", {}, kBfloat16Only},
    {.since = 25, .elements = {ElementType::kInt2, ElementType::kUint2}},
    {26, "BitCast"},
    {26, "CumProd"},
    {27, "CausalConvWithState"},
    {27, "LinearAttention"},
    {27, "Range", "stash_type"},
    {27, "Range", {}, kHalfFloats},
    {.since = 28, .elements = {ElementType::kFloat6E2M3, ElementType::kFloat6E3M2}},
    {28, "BitShift", {}, kSignedIntegers},
    {28, "Celu", {}, kHalfFloats | ElementSet{ElementType::kFloat64}},
    {28, "Compress", {}, kBfloat16Only},
    {28, "Einsum", {}, kBfloat16Only},
    {28, "OneHot", {}, kBfloat16Only},
    {28, "ReverseSequence", {}, kBfloat16Only},
    {28, "SpaceToDepth", "mode"},
    {28, "Unique", {}, kBfloat16Only},
    {29, "CausalConvWithState", "dilation"},
    {29, "DequantizePacked"},
    {29, "Expm1"},
    {29, "GroupedMatMul"},
    {29, "LinearAttention", "v_num_heads"},
    {29, "Log1p"},
    {29, "LogCumSumExp"},
    {29, "Pack"},
    {29, "Unpack"},
});

bool has_novelty(const Node& node, const Novelty& novelty) {
  const auto is_among = [&](const Value* value) {
    return value != nullptr && novelty.elements.has(value->type.element);
  };
  return (novelty.op.empty() || novelty.op == node.op) &&
         (novelty.attribute.empty() || node.attributes.find(novelty.attribute) != nullptr) &&
         (novelty.elements.mask == 0 || std::ranges::any_of(node.inputs(), is_among) ||
          std::ranges::any_of(node.outputs(), is_among));
}

/// False if the attribute is missing or has another type.
template <typename T>
bool attribute_equals(const Node& node, std::string_view name, T value) {
  const Attribute* attribute = node.attributes.find(name);
  const T* given = attribute != nullptr ? std::get_if<T>(&attribute->data) : nullptr;
  return given != nullptr && *given == value;
}

/// For what depends on more than the table can say.
int64_t opset_for_operands(const Node& node) {
  const auto element = [&](size_t input) { return node.input(input)->type.element; };
  if (attribute_equals<int64_t>(node, "ceil_mode", 1)) {
    return 22;  // From then on no window of a pool starts in the padding.
  }
  if (node.op == "QuantizeLinear" && element(0) != element(1)) {
    return 23;
  }
  if (node.op == "Mod" && !kIntegers.has(element(0)) &&
      !attribute_equals<int64_t>(node, "fmod", 1)) {
    return 28;
  }
  if ((node.op == "GatherND" || node.op == "ScatterND") && element(1) == ElementType::kInt32) {
    return 29;
  }
  if (node.op == "Gemm" && node.input(0)->type.shape && node.input(0)->type.shape->size() != 2) {
    return 29;
  }
  if (node.op == "HammingWindow" && !(attribute_equals(node, "alpha", 25.0F / 46) &&
                                      attribute_equals(node, "beta", 21.0F / 46))) {
    return 29;
  }
  return kLowestWritten;
}

int64_t default_domain_opset(const Node& node) {
  if (node.op == "Scan" && node.opset < 9) {
    refuse("{} cannot be written: no later opset has the batched Scan of opset 8", node);
  }
  int64_t opset = opset_for_operands(node);
  for (const Novelty& novelty : kNovelties) {
    if (novelty.since > opset && has_novelty(node, novelty)) {
      opset = novelty.since;
    }
  }
  return opset;
}

/// Old forms are not lowered here, and newer versions drop operators, so the file's version stays.
int64_t other_domain_opset(const Node& node) {
  if (node.opset != kNewestOpset) {
    return node.opset;
  }
  if (node.op == "ai.onnx.ml.TreeEnsemble") {
    return 5;
  }
  return domain_of(node) == "ai.onnx.ml" ? 4 : 1;
}

void raise_opsets(const Graph& graph, std::map<std::string_view, int64_t>& opsets) {
  for (const Node& node : graph.nodes()) {
    const std::string_view domain = domain_of(node);
    const int64_t needed = domain.empty() ? default_domain_opset(node) : other_domain_opset(node);
    opsets[domain] = std::max(opsets[domain], needed);
    for (const Body& body : node.bodies) {
      raise_opsets(*body.graph, opsets);
    }
  }
  // An output may be an initializer or an input, of a type that no node reads.
  for (const Value* output : graph.outputs()) {
    for (const Novelty& novelty : kNovelties) {
      if (novelty.op.empty() && novelty.elements.has(output->type.element)) {
        opsets[""] = std::max(opsets[""], novelty.since);
      }
    }
  }
}

}  // namespace

std::string_view domain_of(const Node& node) {
  const size_t dot = node.op.rfind('.');
  return std::string_view(node.op).substr(0, dot == std::string::npos ? 0 : dot);
}

std::map<std::string_view, int64_t> choose_opsets(const Graph& graph) {
  std::map<std::string_view, int64_t> opsets = {{"", kLowestWritten}};
  raise_opsets(graph, opsets);
  return opsets;
}

bool is_implied(const Node& node, const Attribute& attribute, int64_t opset) {
  return opset < 29 && node.op == "HammingWindow" &&
         (attribute.name == "alpha" || attribute.name == "beta");
}

int64_t ir_version_for(int64_t opset) {
  constexpr std::array<int64_t, 4> kFirstOpsets = {23, 24, 25, 28};  // Of versions 11 and up.
  return 10 + std::ranges::count_if(kFirstOpsets, [&](int64_t first) { return opset >= first; });
}

}  // namespace ferrule::onnx
