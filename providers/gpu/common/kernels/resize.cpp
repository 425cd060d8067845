// Resize. Where each output lies and what it weighs is worked out at bind, by the code that the CPU
// uses, so the kernel is the same for every mode.

#include <array>
#include <bit>

#include "kernels/table.h"
#include "language/control.h"
#include "support/resize_filter.h"

namespace ferrule::gpu {
namespace {

/// An axis that changes. Its table holds the number of taps, then each output's first input, and
/// then each output's weights.
struct ResizedAxis {
  int axis;
  Size outputs;
  Operand table;
};

std::vector<uint32_t> table_of(const Sampling& sampling, const AxisStretch& stretch) {
  if (stretch.input == 0) {
    return {0};
  }
  const AxisFilter filter = sampling.filter(stretch);
  std::vector<uint32_t> words = {static_cast<uint32_t>(filter.taps)};
  words.insert(words.end(), filter.first.begin(), filter.first.end());
  for (int64_t index = 0; index < stretch.output * filter.taps; ++index) {
    const double weight = filter.weights.empty() ? 1 : filter.weights[index];
    words.push_back(std::bit_cast<uint32_t>(static_cast<float>(weight)));
  }
  return words;
}

Expr interpolate(const Operand& x, bool is_nearest, std::span<const ResizedAxis> axes,
                 Coordinates place) {
  if (axes.empty()) {
    return x.at(place);
  }
  const int axis = axes[0].axis;
  const Operand& table = axes[0].table;
  const Expr output = place[axis];
  const Expr first = table.at_flat(1 + output);
  if (is_nearest) {
    place[axis] = first;
    return interpolate(x, is_nearest, axes.subspan(1), place);
  }
  const Expr taps = table.at_flat(0);
  const Expr weights = 1 + Expr(axes[0].outputs) + output * taps;
  Variable sum(0.0);
  loop(taps, [&](Expr tap) {
    place[axis] = first + tap;
    sum += reinterpret(Type::kF32, table.at_flat(weights + tap)) *
           interpolate(x, is_nearest, axes.subspan(1), place);
  });
  return sum;
}

void lower_resize(const Node& node) {
  const Attributes& attributes = node.attributes();
  const Sampling sampling(attributes);
  decline_unless(!sampling.crops(), "it does not crop");
  attributes.choice<int>("keep_aspect_ratio_policy", {"stretch"});
  attributes.ignore({"extrapolation_value"});
  const Operand x = sampling.is_nearest() ? node.input(0) : float_input(node, 0);
  const Shape shape = node.shape();
  const Late<double> scales = node.late<double>(2);
  const std::optional<std::vector<double>> fixed_scales = node.constant<double>(2);
  const std::vector<int64_t> listed = attributes.integers("axes");

  std::vector<ResizedAxis> axes;
  std::vector<Operand> sources = {x};
  for (int entry = 0; entry < (listed.empty() ? x.rank() : std::ssize(listed)); ++entry) {
    const int axis = resolve_axis(listed.empty() ? entry : listed[entry], x.rank());
    const Size input = x.shape()[axis];
    const Size& output = shape[axis];
    if (fixed_scales &&
        (fixed_scales->empty() ? is_same(input, output) : fixed_scales->at(entry) == 1)) {
      continue;
    }
    const auto fill = [=](const Binding& binding) {
      AxisStretch stretch{input(binding), output(binding)};
      const std::vector<double> given = scales(binding);
      stretch.numerator = given.empty() ? static_cast<double>(stretch.output) : given[entry];
      stretch.denominator = given.empty() ? static_cast<double>(stretch.input) : 1;
      return table_of(sampling, stretch);
    };
    const Memory table = node.planner().add_slot({.kind = Slot::kTable, .fill = fill});
    axes.push_back({axis, output, sources.emplace_back(FERRULE_INT32, Shape{INT32_MAX}, table)});
  }
  const auto formula = [=](const Index& index) {
    return interpolate(x, sampling.is_nearest(), axes, index.coordinates);
  };
  node.set_output(node.planner().produce_each(x.element(), shape, sources, formula));
}

}  // namespace

OperatorTable resize_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({{"Resize", lower_resize}});
  return kTable;
}

}  // namespace ferrule::gpu
