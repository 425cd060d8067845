#include "kernels/attention.h"

#include <algorithm>

#include "cpu/steps/steps.h"
#include "ops/attention/attention.h"

namespace ferrule::cpu {
namespace {

using In = AttentionInput;

template <typename T>
kernels::HeadsView<T> view_of(const HeadAxes& axes) {
  return {nullptr, axes.strides[0], axes.strides[1], axes.strides[2]};
}

class Attention final : public Kernel {
 public:
  Attention(const kernels::Kernels& simd, const Node& node)
      : simd_(simd),
        settings_(node.attributes),
        has_mask_(node.input(In::kMask) != nullptr),
        portable_(portable_step(node).kernel) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const HeadAxes query(geometry.inputs[In::kQuery], settings_.query_rows_first);
    const HeadAxes key(geometry.inputs[In::kKey], settings_.key_rows_first);
    const HeadAxes value(geometry.inputs[In::kValue], settings_.value_rows_first);
    const HeadAxes mask(has_mask_ ? geometry.inputs[In::kMask] : Shape(), false);
    const HeadAxes output(geometry.outputs[0], settings_.output_rows_first);
    // The kernel does not broadcast along the keys.
    if (key.sizes[2] != value.sizes[2] || (has_mask_ && mask.sizes[3] != key.sizes[2])) {
      return portable_->bind(geometry);
    }
    const kernels::Attention sizes{
        .batch = output.sizes[0],
        .heads = output.sizes[1],
        .key_heads = std::max(key.sizes[1], value.sizes[1]),
        .queries = output.sizes[2],
        .keys = key.sizes[2],
        .head_size = key.sizes[3],
        .value_size = value.sizes[3],
        .query = view_of<const float>(query),
        .key = view_of<const float>(key),
        .value = view_of<const float>(value),
        .mask = view_of<const float>(mask),
        .output = view_of<float>(output),
        .scale = settings_.scale,
        .softcap = settings_.softcap,
        .causal = settings_.causal != AttentionSettings::Causal::kNone,
        .causal_offset = settings_.causal_offset(output.sizes[2], key.sizes[2], 0),
        .offset_from_length = settings_.causal == AttentionSettings::Causal::kFromLength,
        .window = settings_.window,
        .zero_masked_rows = settings_.zero_masked_rows,
        .zero_nan_rows = settings_.zero_nan_rows,
        .replacing_mask = settings_.mask_replaces ? std::optional(kAbsorbsAnyScore) : std::nullopt};
    const size_t scratch = kernels::attention_scratch_bytes(simd_, sizes, geometry.threads);
    return make_routine(scratch, [this, sizes](const Call& call) {
      kernels::Attention problem = sizes;
      problem.query.data = call.input(In::kQuery);
      problem.key.data = call.input(In::kKey);
      problem.value.data = call.input(In::kValue);
      problem.mask.data = call.input(In::kMask);
      problem.key_lengths = call.input<int64_t>(In::kKeyLengths);
      problem.output.data = call.output();
      kernels::attend(simd_, call.team, problem, call.scratch);
    });
  }

 private:
  const kernels::Kernels& simd_;
  AttentionSettings settings_;
  bool has_mask_;
  std::unique_ptr<Kernel> portable_;
};

}  // namespace

MaybeStep attention_step(const Compiler& compiler, const Node& node) {
  if (!is_float32(node.input(0))) {
    return std::nullopt;
  }
  return tuned_step("attention", std::make_unique<Attention>(compiler.simd(), node), node);
}

}  // namespace ferrule::cpu
