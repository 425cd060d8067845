// Between float32 and bytes with one scale for the whole tensor, in whichever layout it comes.

#include "cpu/steps/quantization.h"

#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

class QuantizeToFit final : public Kernel {
 public:
  explicit QuantizeToFit(const kernels::Kernels& simd) : simd_(simd) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(0, [this, count = element_count(geometry.inputs[0])](const Call& call) {
      const kernels::Quantization fitting =
          kernels::covering_quantization(simd_, call.team, call.input(0), count);
      kernels::quantize(simd_, call.team, fitting, call.input(0), count, call.output<uint8_t>());
      if (auto* scale = call.output(1)) {
        *scale = fitting.scale;
      }
      if (auto* zero = call.output<uint8_t>(2)) {
        *zero = static_cast<uint8_t>(fitting.zero);
      }
    });
  }

 private:
  const kernels::Kernels& simd_;
};

/// Whether the node has one float32 scale, and converts between these two or the other way.
bool converts_bytes(const Node& node, const Value* numbers, const Value* codes) {
  return numbers != nullptr && codes != nullptr && is_float32(numbers) && is_bytes(codes) &&
         is_float32(node.input(1)) && has_one_value(node.input(1)) && has_one_value(node.input(2));
}

}  // namespace

bool quantizes_to_bytes(const Node* node) {
  return node != nullptr && node->op == "QuantizeLinear" &&
         node->attributes.integer("precision", 0) == 0 &&
         converts_bytes(*node, node->input(0), node->output(0));
}

bool dequantizes_bytes(const Node* node) {
  return node != nullptr && node->op == "DequantizeLinear" &&
         converts_bytes(*node, node->output(0), node->input(0));
}

MaybeStep dynamic_quantize_step(const Compiler& compiler, const Node& node) {
  const Layout layout = compiler.layout(node.input(0));
  return Step{.name = "quantize",
              .kernel = std::make_unique<QuantizeToFit>(compiler.simd()),
              .nodes = {&node},
              .inputs = {{node.input(0), layout}},
              .outputs = {{node.output(0), layout}, {node.output(1)}, {node.output(2)}}};
}

}  // namespace ferrule::cpu
