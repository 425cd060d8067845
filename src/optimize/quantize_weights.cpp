#include "optimize/quantize_weights.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "base/error.h"
#include "kernels/block_weights.h"
#include "ops/builder.h"
#include "ops/elementwise/convert.h"
#include "ops/quantize/blocks.h"
#include "optimize/match.h"
#include "optimize/prune.h"

namespace ferrule {
namespace {

constexpr ElementSet kWeightTypes = {ElementType::kFloat32, ElementType::kFloat16,
                                     ElementType::kBfloat16};

/// A narrower product, such as a router's or a classifier's, would gain next to nothing.
constexpr int64_t kLeastColumns = 32;

/// An embedding that is not tied is at least this large. Tables of rotary angles, which must stay
/// exact, are no wider than a head, and so narrower.
constexpr int64_t kLeastEmbeddingRows = 4096;
constexpr int64_t kLeastEmbeddingWidth = 288;

/// A channel is loud if its gain is this many times the mean. GPT-2's last norm has some.
constexpr double kLoudGain = 8;

/// A constant as the [depth, columns] weights of a product.
struct WeightSource {
  Tensor tensor;
  bool is_transposed = false;

  int64_t depth() const { return tensor.shape()[is_transposed ? 1 : 0]; }
  int64_t columns() const { return tensor.shape()[is_transposed ? 0 : 1]; }

  kernels::MatrixView view(const Tensor& floats) const {
    return is_transposed ? kernels::MatrixView{floats.data<float>(), 1, depth()}
                         : kernels::MatrixView{floats.data<float>(), columns(), 1};
  }
};

/// The constant matrix behind a value, through transposes and casts among floats.
std::optional<WeightSource> source_of(const Value* value, bool is_transposed) {
  while (kWeightTypes.has(value->type.element)) {
    if (value->constant) {
      return value->constant.rank() == 2
                 ? std::optional(WeightSource{value->constant, is_transposed})
                 : std::nullopt;
    }
    const Node* node = value->producer();
    if (node == nullptr || (node->op != "Transpose" && node->op != "Cast")) {
      break;
    }
    if (node->op == "Transpose") {
      const std::span<const int64_t> order = node->attributes.integers("perm");
      is_transposed ^= order.empty() || order[0] != 0;
    }
    value = node->input(0);
  }
  return std::nullopt;
}

bool same_weights(const WeightSource& a, const WeightSource& b) {
  if (a.tensor.element() != b.tensor.element() || a.depth() != b.depth() ||
      a.columns() != b.columns()) {
    return false;
  }
  if (a.tensor.raw() == b.tensor.raw() && a.is_transposed == b.is_transposed) {
    return true;
  }
  const Tensor first = convert(a.tensor, ElementType::kFloat32);
  const Tensor second = convert(b.tensor, ElementType::kFloat32);
  return kernels::same_elements(a.view(first), b.view(second), a.depth(), a.columns());
}

/// The gain of the layer norm that makes a value, whether that is one node or taken apart.
const Value* layer_norm_gain(const Value* value) {
  while (made_by(value, "Reshape") != nullptr || made_by(value, "Cast") != nullptr) {
    value = value->producer()->input(0);
  }
  const Node* shift = made_by(value, "Add");
  const Node* norm =
      shift != nullptr ? made_by(shift->input(0), "Mul") : made_by(value, "LayerNormalization");
  return norm != nullptr ? norm->input(1) : nullptr;
}

/// A loud channel multiplies the rounding errors of its weights, until they drown the others.
bool has_loud_channel(const Value* value) {
  const Value* gain = layer_norm_gain(value);
  if (gain == nullptr || !gain->constant || !kWeightTypes.has(gain->type.element)) {
    return false;
  }
  const Tensor floats = convert(gain->constant, ElementType::kFloat32);
  double most = 0;
  double total = 0;
  for (int64_t channel = 0; channel < floats.size(); ++channel) {
    const double size = std::abs(floats.data<float>()[channel]);
    most = std::max(most, size);
    total += size;
  }
  return most * static_cast<double>(floats.size()) > kLoudGain * total;
}

struct QuantizedWeights {
  WeightSource source;
  int64_t bits;
  Tensor codes;   ///< [columns, blocks, bytes]
  Tensor scales;  ///< [columns, blocks]
};

class WeightQuantizer {
 public:
  WeightQuantizer(int64_t bits, Team& team) : bits_(bits), team_(team) {}

  bool has_quantized() const { return !done_.empty(); }

  /// Replaces each node for which `replacement` gives a value.
  template <typename Replacement>
  void replace_all(Graph& graph, const Replacement& replacement) {
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      if (node.zone == Node::kFrozen) {
        continue;
      }
      for (const Body& body : node.bodies) {
        replace_all(*body.graph, replacement);
      }
      Builder builder(graph, node);
      if (Value* result =
              node.output(0) != nullptr ? (this->*replacement)(builder, node) : nullptr) {
        builder.commit(Values{result});
      }
    }
    remove_unused(graph);
  }

  Value* product(Builder& builder, const Node& node) {
    const Attributes& given = node.attributes;
    if ((node.op != "MatMul" && node.op != "Gemm") || given.flag("transA") ||
        given.real("alpha", 1) != 1 || given.real("beta", 1) != 1) {
      return nullptr;
    }
    const std::optional<WeightSource> source = source_of(node.input(1), given.flag("transB"));
    if (!source || source->depth() < kernels::kQuantizedBlock ||
        source->columns() < kLeastColumns) {
      return nullptr;
    }
    const QuantizedWeights weights =
        quantized(*source, has_loud_channel(node.input(0)) ? 8 : bits_);
    Value* y = builder.add(kBlockProduct,
                           {builder.cast(node.input(0), ElementType::kFloat32),
                            builder.constant(weights.codes), builder.constant(weights.scales)},
                           {{"K", source->depth()},
                            {"N", source->columns()},
                            {"bits", weights.bits},
                            {"block_size", kernels::kQuantizedBlock},
                            {"accuracy_level", kByteAccuracy}});
    y = builder.cast(y, node.output(0)->type.element);
    return node.input(2) != nullptr ? builder.add("Add", {y, node.input(2)}) : y;
  }

  Value* embedding(Builder& builder, const Node& node) {
    if (node.op != "Gather" || node.attributes.integer("axis", 0) != 0) {
      return nullptr;
    }
    const std::optional<WeightSource> source = source_of(node.input(0), true);
    if (!source || source->depth() % kernels::kQuantizedBlock != 0) {
      return nullptr;
    }
    const int64_t rows = source->columns();
    const auto tied = std::ranges::find_if(
        done_, [&](const QuantizedWeights& other) { return same_weights(*source, other.source); });
    if (tied == done_.end() &&
        (rows < kLeastEmbeddingRows || source->depth() < kLeastEmbeddingWidth)) {
      return nullptr;
    }
    const QuantizedWeights table = tied != done_.end() ? *tied : quantized(*source, 8);
    Value* y =
        builder.add(kBlockGather,
                    {builder.constant(table.codes.reshaped({rows, table.codes.size() / rows})),
                     node.input(1), builder.constant(table.scales)},
                    {{"bits", table.bits}, {"block_size", kernels::kQuantizedBlock}});
    return builder.cast(y, node.output(0)->type.element);
  }

 private:
  QuantizedWeights quantized(const WeightSource& source, int64_t bits) {
    for (const QuantizedWeights& earlier : done_) {
      if (earlier.source.tensor.raw() == source.tensor.raw() &&
          same_weights(earlier.source, source)) {
        return earlier;
      }
    }
    const kernels::BlockShape shape = {source.depth(), source.columns(), bits,
                                       kernels::kQuantizedBlock};
    const Tensor codes(ElementType::kUint8,
                       {shape.columns, shape.blocks(), shape.block * bits / 8});
    const Tensor scales(ElementType::kFloat32, {shape.columns, shape.blocks()});
    const Tensor floats = convert(source.tensor, ElementType::kFloat32);
    kernels::quantize_blocks(kernels::active_kernels(), team_, source.view(floats), shape,
                             codes.data<uint8_t>(), scales.data<float>());
    return done_.emplace_back(QuantizedWeights{source, bits, codes, scales});
  }

  int64_t bits_;
  Team& team_;
  std::vector<QuantizedWeights> done_;
};

}  // namespace

bool quantize_weights(Graph& graph, int64_t bits, Team& team) {
  require(bits == 4 || bits == 8, "weights can be quantised to 4 or 8 bits, not {}", bits);
  WeightQuantizer quantizer(bits, team);
  quantizer.replace_all(graph, &WeightQuantizer::product);
  if (!quantizer.has_quantized()) {
    return false;
  }
  quantizer.replace_all(graph, &WeightQuantizer::embedding);
  return true;
}

}  // namespace ferrule
