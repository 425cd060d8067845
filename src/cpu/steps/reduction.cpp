// Sums, means and maxima over axes that lie side by side in memory, in either layout.

#include "kernels/reduction.h"

#include <algorithm>

#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

using kernels::ReductionKind;

class Reduce final : public Kernel {
 public:
  /// Of the stored axes [first, end).
  Reduce(const kernels::Kernels& simd, ReductionKind kind, size_t first, size_t end)
      : simd_(simd), kind_(kind), first_(first), end_(end) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& shape = geometry.inputs[0];
    kernels::Reduction problem{kind_, element_count(shape.range(0, first_)),
                               element_count(shape.range(first_, end_)),
                               element_count(shape.range(end_, shape.size()))};
    return make_routine(0, [this, problem](const Call& call) mutable {
      problem.input = call.input(0);
      problem.output = call.output();
      kernels::reduce(simd_, call.team, problem);
    });
  }

 private:
  const kernels::Kernels& simd_;
  ReductionKind kind_;
  size_t first_;
  size_t end_;
};

/// Empty if they are not known.
Shape reduced_axes(const Compiler& compiler, const Node& node) {
  if (const Tensor* given = compiler.weight(node.input(1))) {
    return given->integers();
  }
  Shape axes;
  for (size_t axis = 2; node.op.starts_with("Global") && axis < known_rank(node.input(0)); ++axis) {
    axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

}  // namespace

bool is_image_mean(const Compiler& compiler, const Node& node) {
  constexpr size_t kRank = 4;
  if ((node.op != "GlobalAveragePool" && node.op != "ReduceMean") || node.output(0) == nullptr ||
      known_rank(node.input(0)) != kRank || known_rank(node.output(0)) != kRank) {
    return false;
  }
  const Shape axes = reduced_axes(compiler, node);
  return axes.size() == 2 &&
         std::ranges::all_of(axes, [](int64_t axis) { return resolve_axis(axis, kRank) >= 2; }) &&
         resolve_axis(axes[0], kRank) != resolve_axis(axes[1], kRank);
}

MaybeStep reduction_step(const Compiler& compiler, const Node& node) {
  const size_t rank = known_rank(node.input(0));
  if (!is_float32(node.input(0)) || rank == 0 || !node.output(0)->type.shape) {
    return std::nullopt;
  }
  const Layout layout = compiler.layout(node.input(0));
  Shape axes = reduced_axes(compiler, node);
  for (int64_t& axis : axes) {
    axis = static_cast<int64_t>(layout.stored_axis(resolve_axis(axis, rank)));
  }
  std::sort(axes.begin(), axes.end());
  const auto is_apart = [](int64_t axis, int64_t next) { return next != axis + 1; };
  if (axes.empty() || std::adjacent_find(axes.begin(), axes.end(), is_apart) != axes.end()) {
    return std::nullopt;
  }
  // What is left is in plain order unless it has both channels and places.
  const size_t first = axes[0];
  const size_t end = axes.back() + 1;
  const bool ends_plain = layout.is_plain() || end == rank || (first <= 1 && end == rank - 1);
  if (!ends_plain && known_rank(node.output(0)) != rank) {
    return std::nullopt;
  }
  const ReductionKind kind = node.op == "ReduceSum"                     ? ReductionKind::kSum
                             : node.op.find("Max") != std::string::npos ? ReductionKind::kMax
                                                                        : ReductionKind::kMean;
  return Step{.name = "reduction",
              .kernel = std::make_unique<Reduce>(compiler.simd(), kind, first, end),
              .nodes = {&node},
              .inputs = {{node.input(0), layout}},
              .outputs = {{node.output(0), ends_plain ? kPlain : layout}}};
}

}  // namespace ferrule::cpu
