// Pools over channels-last inputs. A plain input is left to the portable kernels.

#include <algorithm>

#include "cpu/steps/quantization.h"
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
        has_bytes_(is_bytes(node.input(0))),
        codes_{.is_signed = is_int8(node.input(0))},
        kind_(node.op == "MaxPool"                        ? PoolingKind::kMax
              : node.attributes.flag("count_include_pad") ? PoolingKind::kAverageCountingPadding
                                                          : PoolingKind::kAverage) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[0];
    const auto [height, width] = as_image(window_.resolve(spatial_sizes(input)));
    const kernels::Pooling sizes{kind_, input[0], input.back(), height, width};
    if (has_bytes_) {
      return bind_bytes(sizes, element_count(input), element_count(geometry.outputs[0]));
    }
    return make_routine(0, [this, sizes](const Call& call) {
      kernels::Pooling problem = sizes;
      problem.input = call.input(0);
      problem.output = call.output();
      kernels::pool(simd_, call.team, problem);
    });
  }

 private:
  /// The greatest of some bytes is found among the floats that they equal.
  std::unique_ptr<Routine> bind_bytes(const kernels::Pooling& sizes, int64_t inputs,
                                      int64_t outputs) const {
    return make_routine((inputs + outputs) * sizeof(float), [=, this](const Call& call) {
      auto* floats = reinterpret_cast<float*>(call.scratch);
      kernels::Pooling problem = sizes;
      problem.input = floats;
      problem.output = floats + inputs;
      kernels::dequantize(simd_, call.team, codes_, call.input<uint8_t>(0), inputs, floats);
      kernels::pool(simd_, call.team, problem);
      kernels::quantize(simd_, call.team, codes_, problem.output, outputs, call.output<uint8_t>());
    });
  }

  const kernels::Kernels& simd_;
  Window window_;
  bool has_bytes_;
  kernels::Quantization codes_;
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
  return (rank == 3 || rank == 4) && compiler.layout(value) == Layout{rank};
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
  const Value* input = node.input(0);
  if (!(is_float32(input) || is_bytes(input)) || !is_channels_last_image(compiler, input) ||
      node.output(1) != nullptr) {
    return std::nullopt;
  }
  return tuned_step("pool", std::make_unique<Pool>(compiler.simd(), node), node,
                    compiler.layout(input));
}

MaybeStep global_pool_step(const Compiler& compiler, const Node& node) {
  if (!is_float32(node.input(0)) || !is_channels_last_image(compiler, node.input(0)) ||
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
