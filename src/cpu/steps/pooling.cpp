// Pools in one and two dimensions, channels last.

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

/// A plain input is worth turning if its channels fill vectors.
bool suits_channels_last(const Compiler& compiler, const Value* value) {
  constexpr int64_t kFewestChannels = 8;
  const size_t rank = known_rank(value);
  if (rank != 3 && rank != 4) {
    return false;
  }
  const Dim& channels = (*value->type.shape)[1];
  return compiler.layout(value) == Layout{rank} ||
         (is_float32(value) && channels.is_known() && channels.value() >= kFewestChannels);
}

}  // namespace

MaybeStep pool_step(const Compiler& compiler, const Node& node) {
  const Value* input = node.input(0);
  if (!(is_float32(input) || is_bytes(input)) || !suits_channels_last(compiler, input) ||
      node.output(1) != nullptr) {
    return std::nullopt;
  }
  return tuned_step("pool", std::make_unique<Pool>(compiler.simd(), node), node,
                    Layout{known_rank(input)});
}

}  // namespace ferrule::cpu
