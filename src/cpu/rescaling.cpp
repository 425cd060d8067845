#include "cpu/rescaling.h"

#include "cpu/steps/quantization.h"

namespace ferrule::cpu {
namespace {

/// Whether combining the operand with the sums leaves their shape, and gives each output channel
/// one value: its own, or if `may_be_one` the same as all the others.
bool is_per_channel(const Value* operand, const Dims& sums, size_t trailing_axes, bool may_be_one) {
  if (operand == nullptr || !operand->type.shape || operand->type.shape->size() > sums.size()) {
    return false;
  }
  const Dims& shape = *operand->type.shape;
  const Dim& channels = sums[sums.size() - 1 - trailing_axes];
  if (has_one_value(operand)) {
    return may_be_one || channels == 1;
  }
  return channels.is_known() && product(shape) == channels && shape.size() > trailing_axes &&
         shape[shape.size() - 1 - trailing_axes] == channels;
}

}  // namespace

void extend_integer_chain(const Compiler& compiler, Chain& chain, size_t trailing_axes,
                          Taken& taken) {
  const Dims& sums = *chain.result()->type.shape;
  const auto reader = [&](const Value* value) -> const Node* {
    const Node* node = compiler.sole_reader(value);
    return taken.contains(node) ? nullptr : node;
  };
  const auto take_next = [&] { taken.insert(chain.nodes.emplace_back(reader(chain.result()))); };
  const auto per_channel = [&](std::string_view op, const Value* value) {
    const Value* operand = partner(reader(value), op, value);
    return is_per_channel(operand, sums, trailing_axes, op == "Mul") ? operand : nullptr;
  };

  chain.offsets = per_channel("Add", chain.result());
  if (chain.offsets != nullptr) {
    take_next();
  }
  const Node* cast = reader(chain.result());
  if (cast == nullptr || cast->op != "Cast" || cast->output(0) == nullptr ||
      cast->output(0)->type.element != ElementType::kFloat32) {
    return;
  }
  chain.scales = per_channel("Mul", cast->output(0));
  if (chain.scales == nullptr) {
    return;
  }
  take_next();
  take_next();
  chain.bias = per_channel("Add", chain.result());
  if (chain.bias != nullptr) {
    take_next();
  }
  extend_chain(compiler, chain, std::nullopt, taken);
  if (const Node* node = reader(chain.result());
      quantizes_to_bytes(node) && node->input(0) == chain.result()) {
    take_next();
  }
}

IntegerChain::IntegerChain(const Chain& chain)
    : activation_(chain.activation),
      is_input_signed_(is_int8(chain.head().input(0))),
      is_output_signed_(is_int8(chain.result())),
      has_one_scale_(has_one_value(chain.scales)) {}

Step IntegerChain::step(const Chain& chain, Layout layout) {
  const Node* last = chain.nodes.back();
  const bool quantizes = quantizes_to_bytes(last);
  Step step = chain.step(layout, layout);
  for (const Value* input : std::initializer_list<const Value*>{
           chain.head().input(2), chain.offsets, chain.scales, quantizes ? last->input(1) : nullptr,
           quantizes ? last->input(2) : nullptr}) {
    step.inputs.push_back({input});
  }
  return step;
}

kernels::IntegerConvolution IntegerChain::problem(const Call& call,
                                                  kernels::Quantization& quantization) const {
  const bool quantizes = call.inputs[kOutputScale] != nullptr;
  if (quantizes) {
    quantization = quantization_at(call, kOutputScale, is_output_signed_);
  }
  return {.input = call.input<uint8_t>(Chain::kInput),
          .input_zero = zero_point_at(call, kInputZero, is_input_signed_),
          .is_input_signed = is_input_signed_,
          .output = call.outputs[0],
          .rescaling = {.offsets = call.input<int32_t>(kOffsets),
                        .scales = {call.input(kScales), has_one_scale_},
                        .epilogue = epilogue_of(call, activation_),
                        .quantization = quantizes ? &quantization : nullptr}};
}

}  // namespace ferrule::cpu
