// Between float32 and bytes with one scale for the whole tensor, in whichever layout it comes.

#include "cpu/steps/quantization.h"

#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

/// A step's inputs. Each scale is followed by its zero point.
enum Input { kData = 0, kScale = 1, kScaleBack = 3 };

class Conversion final : public Kernel {
 public:
  using Function = void (*)(const kernels::Kernels&, const Call&, int64_t count, bool is_signed);

  Conversion(const kernels::Kernels& simd, Function function, bool is_signed)
      : simd_(simd), function_(function), is_signed_(is_signed) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(0, [this, count = element_count(geometry.inputs[kData])](const Call& call) {
      function_(simd_, call, count, is_signed_);
    });
  }

 private:
  const kernels::Kernels& simd_;
  Function function_;
  bool is_signed_;
};

void quantize(const kernels::Kernels& simd, const Call& call, int64_t count, bool is_signed) {
  kernels::quantize(simd, call.team, quantization_at(call, kScale, is_signed), call.input(kData),
                    count, call.output<uint8_t>());
}

void dequantize(const kernels::Kernels& simd, const Call& call, int64_t count, bool is_signed) {
  kernels::dequantize(simd, call.team, quantization_at(call, kScale, is_signed),
                      call.input<uint8_t>(kData), count, call.output());
}

void quantize_and_back(const kernels::Kernels& simd, const Call& call, int64_t count,
                       bool is_signed) {
  kernels::quantize_and_back(simd, call.team, quantization_at(call, kScale, is_signed),
                             quantization_at(call, kScaleBack, is_signed), call.input(kData), count,
                             call.output());
}

void quantize_to_fit(const kernels::Kernels& simd, const Call& call, int64_t count,
                     bool /*is_signed*/) {
  const kernels::Quantization fitting =
      kernels::covering_quantization(simd, call.team, call.input(kData), count);
  kernels::quantize(simd, call.team, fitting, call.input(kData), count, call.output<uint8_t>());
  if (auto* scale = call.output(1)) {
    *scale = fitting.scale;
  }
  if (auto* zero = call.output<uint8_t>(2)) {
    *zero = static_cast<uint8_t>(fitting.zero);
  }
}

/// Whether the node has one float32 scale, and converts between these two or the other way.
bool converts_bytes(const Node& node, const Value* numbers, const Value* codes) {
  return numbers != nullptr && codes != nullptr && is_float32(numbers) && is_bytes(codes) &&
         is_float32(node.input(1)) && has_one_value(node.input(1)) && has_one_value(node.input(2));
}

bool dequantizes_bytes(const Node* node) {
  return node != nullptr && node->op == "DequantizeLinear" &&
         converts_bytes(*node, node->output(0), node->input(0));
}

/// A step for nodes that follow one another, with the first one's input and the last one's output.
Step conversion_step(const Compiler& compiler, std::string_view name, Conversion::Function function,
                     const std::vector<const Node*>& nodes, const Value* codes) {
  const Value* input = nodes.front()->input(0);
  const Layout layout = compiler.layout(input);
  Step step{.name = name,
            .kernel = std::make_unique<Conversion>(compiler.simd(), function, is_int8(codes)),
            .nodes = nodes,
            .inputs = {{input, layout}},
            .outputs = {{nodes.back()->output(0), layout}}};
  for (const Node* node : nodes) {
    step.inputs.insert(step.inputs.end(), {Operand{node->input(1)}, Operand{node->input(2)}});
  }
  return step;
}

}  // namespace

bool quantizes_to_bytes(const Node* node) {
  return node != nullptr && node->op == "QuantizeLinear" &&
         node->attributes.integer("precision", 0) == 0 &&
         converts_bytes(*node, node->input(0), node->output(0));
}

std::optional<Chain> quantize_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  if (!quantizes_to_bytes(&node) || taken.contains(&node)) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}};
  const Node* reader = compiler.sole_reader(chain.result());
  if (dequantizes_bytes(reader) && reader->input(0) == chain.result()) {
    taken.insert(chain.nodes.emplace_back(reader));
  }
  return chain;
}

Step quantize_step(const Compiler& compiler, const Chain& chain) {
  const Value* codes = chain.head().output(0);
  if (chain.result() == codes) {
    return conversion_step(compiler, "quantize", quantize, chain.nodes, codes);
  }
  Step step = conversion_step(compiler, "quantize and back", quantize_and_back, chain.nodes, codes);
  step.may_overwrite = 1U << kData;
  return step;
}

MaybeStep dequantize_step(const Compiler& compiler, const Node& node) {
  if (!dequantizes_bytes(&node)) {
    return std::nullopt;
  }
  return conversion_step(compiler, "dequantize", dequantize, {&node}, node.input(0));
}

MaybeStep dynamic_quantize_step(const Compiler& compiler, const Node& node) {
  Step step = conversion_step(compiler, "quantize", quantize_to_fit, {&node}, node.output(0));
  step.outputs.insert(step.outputs.end(), {Operand{node.output(1)}, Operand{node.output(2)}});
  return step;
}

}  // namespace ferrule::cpu
