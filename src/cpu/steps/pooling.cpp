// Pools over channels-last inputs. A plain input is left to the portable kernels.

#include <algorithm>

#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"
#include "kernels/pooling.h"

namespace ferrule::cpu {
namespace {

using kernels::PoolingKind;

class Pool final : public Kernel {
 public:
  Pool(const kernels::Kernels& simd, const Node& node)
      : simd_(simd),
        window_(Window::for_pool(node.attributes)),
        kind_(node.op == "MaxPool"                        ? PoolingKind::kMax
              : node.attributes.flag("count_include_pad") ? PoolingKind::kAverageCountingPadding
                                                          : PoolingKind::kAverage) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[0];
    const auto [height, width] = as_image(window_.resolve(spatial_sizes(input)));
    const kernels::Pooling sizes{kind_, input[0], input.back(), height, width};
    return make_routine(0, [this, sizes](const Call& call) {
      kernels::Pooling problem = sizes;
      problem.input = call.input(0);
      problem.output = call.output();
      kernels::pool(simd_, call.team, problem);
    });
  }

 private:
  const kernels::Kernels& simd_;
  Window window_;
  PoolingKind kind_;
};

class GlobalAverage final : public Kernel {
 public:
  explicit GlobalAverage(const kernels::Kernels& simd) : simd_(simd) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(0, [this, input = geometry.inputs[0]](const Call& call) {
      kernels::global_average_pool(simd_, call.team, call.input(0), input[0],
                                   element_count(spatial_sizes(input)), input.back(),
                                   call.output());
    });
  }

 private:
  const kernels::Kernels& simd_;
};

bool is_channels_last_image(const Compiler& compiler, const Value* value) {
  const size_t rank = known_rank(value);
  return is_float32(value) && (rank == 3 || rank == 4) && compiler.layout(value) == Layout{rank};
}

bool reduces_spatial_axes(const Compiler& compiler, const Node& node) {
  const Tensor* axes = compiler.weight(node.input(1));
  if (axes == nullptr || !node.output(0)->type.shape) {
    return false;
  }
  const size_t rank = known_rank(node.input(0));
  uint32_t reduced = 0;
  for (const int64_t axis : axes->integers()) {
    reduced |= 1U << resolve_axis(axis, rank);
  }
  return reduced == (1U << rank) - 4;
}

}  // namespace

MaybeStep pool_step(const Compiler& compiler, const Node& node) {
  if (!is_channels_last_image(compiler, node.input(0)) || node.output(1) != nullptr) {
    return std::nullopt;
  }
  return tuned_step("pool", std::make_unique<Pool>(compiler.simd(), node), node,
                    compiler.layout(node.input(0)));
}

MaybeStep global_pool_step(const Compiler& compiler, const Node& node) {
  if (!is_channels_last_image(compiler, node.input(0)) ||
      (node.op == "ReduceMean" && !reduces_spatial_axes(compiler, node))) {
    return std::nullopt;
  }
  return Step{.name = "global average",
              .kernel = std::make_unique<GlobalAverage>(compiler.simd()),
              .nodes = {&node},
              .inputs = {{node.input(0), compiler.layout(node.input(0))}},
              .outputs = {{node.output(0)}}};
}

}  // namespace ferrule::cpu
