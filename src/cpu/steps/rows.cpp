// Softmax and the norms, over the innermost axes.

#include "cpu/steps/steps.h"
#include "kernels/normalization.h"

namespace ferrule::cpu {
namespace {

/// The tuned kernels cannot be cancelled within a row, so longer ones go to the portable kernels.
constexpr int64_t kLongestTunedRow = 1 << 22;

class Softmax final : public Kernel {
 public:
  Softmax(const kernels::Kernels& simd, const Node& node, bool is_plain)
      : simd_(simd),
        function_(node.op == "Softmax" ? kernels::softmax : kernels::log_softmax),
        portable_(is_plain ? portable_step(node).kernel : nullptr) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const int64_t columns = geometry.inputs[0].back();
    if (columns > kLongestTunedRow && portable_ != nullptr) {
      return portable_->bind(geometry);
    }
    const int64_t rows = element_count(geometry.inputs[0]) / columns;
    return make_routine(0, [this, rows, columns](const Call& call) {
      function_(simd_, call.team, call.input(0), rows, columns, call.output());
    });
  }

 private:
  const kernels::Kernels& simd_;
  decltype(&kernels::softmax) function_;
  std::unique_ptr<Kernel> portable_;
};

class Norm final : public Kernel {
 public:
  Norm(const kernels::Kernels& simd, const Node& node)
      : simd_(simd),
        normalize_(node.op == "LayerNormalization" ? kernels::layer_norm : kernels::rms_norm),
        axis_(node.attributes.integer("axis", -1)),
        epsilon_(node.attributes.real("epsilon", 1e-5F)),
        portable_(portable_step(node).kernel) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[0];
    const size_t axis = resolve_axis(axis_, input.size());
    const Shape row = input.range(axis, input.size());
    for (const Shape& parameter : geometry.inputs.subspan(1)) {
      if (parameter != row) {  // It broadcasts in some other way.
        return portable_->bind(geometry);
      }
    }
    if (element_count(row) > kLongestTunedRow) {
      return portable_->bind(geometry);
    }
    const int64_t rows = element_count(input.range(0, axis));
    return make_routine(0, [this, rows, columns = element_count(row)](const Call& call) {
      normalize_(
          simd_, call.team,
          {rows, columns, call.input(0), call.input(1), call.input(2), epsilon_, call.output()});
    });
  }

 private:
  const kernels::Kernels& simd_;
  decltype(&kernels::layer_norm) normalize_;
  int64_t axis_;
  float epsilon_;
  std::unique_ptr<Kernel> portable_;
};

}  // namespace

MaybeStep softmax_step(const Compiler& compiler, const Node& node) {
  const int64_t axis = node.attributes.integer("axis", -1);
  const auto rank = static_cast<int64_t>(known_rank(node.input(0)));
  const Layout layout = compiler.layout(node.input(0));
  const bool along_channels =
      rank > 2 && layout == Layout{static_cast<size_t>(rank)} && (axis == 1 || axis == 1 - rank);
  if (!is_float32(node.input(0)) || !(along_channels || axis == -1 || axis == rank - 1)) {
    return std::nullopt;
  }
  Step step =
      tuned_step("softmax", std::make_unique<Softmax>(compiler.simd(), node, !along_channels), node,
                 along_channels ? layout : kPlain);
  step.may_overwrite = 1;
  return step;
}

MaybeStep norm_step(const Compiler& compiler, const Node& node) {
  if (!is_float32(node.input(0)) || !is_float32(node.input(1)) || node.output(1) != nullptr ||
      node.output(2) != nullptr) {
    return std::nullopt;
  }
  return tuned_step("norm", std::make_unique<Norm>(compiler.simd(), node), node);
}

}  // namespace ferrule::cpu
