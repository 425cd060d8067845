// GroupNormalization and InstanceNormalization, channels last.

#include "kernels/group_norm.h"

#include <algorithm>

#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

enum NormInput { kNormScale = Chain::kOwn, kNormShift };

class GroupNorm final : public Kernel {
 public:
  GroupNorm(const kernels::Kernels& simd, const Chain& chain)
      : simd_(simd),
        groups_(chain.head().attributes.integer("num_groups", 0)),
        epsilon_(chain.head().attributes.real("epsilon", 1e-5F)),
        activation_(chain.activation) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& shape = geometry.inputs[Chain::kInput];
    const kernels::GroupNormalization sizes{
        .images = shape[0],
        .pixels = element_count(shape.range(1, shape.size() - 1)),
        .channels = shape.back(),
        .groups = groups_ > 0 ? groups_ : shape.back(),
        .epsilon = epsilon_,
        .activation = activation_};
    return make_routine(kernels::group_norm_scratch_bytes(sizes), [this, sizes](const Call& call) {
      kernels::GroupNormalization problem = sizes;
      problem.input = call.input(Chain::kInput);
      problem.scale = call.input(kNormScale);
      problem.shift = call.input(kNormShift);
      problem.residual = call.input(Chain::kResidual);
      problem.output = call.output();
      kernels::group_norm(simd_, call.team, problem, call.scratch);
    });
  }

 private:
  const kernels::Kernels& simd_;
  int64_t groups_;  // 0 for one to each channel.
  float epsilon_;
  kernels::Activation activation_;
};

}  // namespace

std::optional<Chain> group_norm_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  const size_t rank = known_rank(node.output(0));
  if (rank < 3 || compiler.layout(node.input(0)) != Layout{rank} ||
      !std::ranges::all_of(node.inputs(), is_float32)) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}};
  extend_chain(compiler, chain, std::nullopt, taken);
  return chain;
}

Step group_norm_step(const Compiler& compiler, const Chain& chain) {
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(layout, layout);
  step.inputs.push_back({chain.head().input(1)});
  step.inputs.push_back({chain.head().input(2)});
  step.may_overwrite |= 1U << Chain::kInput;
  step.name = "group norm";
  step.kernel = std::make_unique<GroupNorm>(compiler.simd(), chain);
  return step;
}

}  // namespace ferrule::cpu
