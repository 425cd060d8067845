// MaxPool and AveragePool, with a thread for each window.

#include <array>

#include "kernels/sliding_window.h"
#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

Window window_of_pool(const Node& node) {
  return {node.attributes(), node.input(0).shape(), node.shape(),
          node.attributes().integers("kernel_shape")};
}

void lower_max_pool(const Node& node) {
  node.attributes().ignore({"storage_order"});
  const Operand x = float_input(node, 0);
  const Window window = window_of_pool(node);
  const auto formula = [=](const Index& index) -> Expr {
    Variable largest(-kInfinity);
    loop(window.tap_count(), [&](Expr tap) {
      const Coordinates place = window.place_of(index.coordinates, tap);
      when(window.is_inside(place), [&] { largest = maximum(largest, x.at(place)); });
    });
    return largest;
  };
  node.set_output(node.planner().produce_each(x.element(), node.shape(), {x}, formula));
}

void lower_average_pool(const Node& node) {
  const bool counts_padding = node.attributes().flag("count_include_pad");
  const Operand x = float_input(node, 0);
  const Window window = window_of_pool(node);
  const auto formula = [=](const Index& index) {
    Variable total(0.0);
    Variable count(0.0);
    loop(window.tap_count(), [&](Expr tap) {
      const Coordinates place = window.place_of(index.coordinates, tap);
      const Expr is_inside = window.is_inside(place);
      when(is_inside, [&] { total += x.at(place); });
      count += convert(Type::kF32, counts_padding ? window.is_inside_padding(place) : is_inside);
    });
    return total / count;
  };
  node.set_output(node.planner().produce_each(x.element(), node.shape(), {x}, formula));
}

}  // namespace

OperatorTable pooling_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"MaxPool", lower_max_pool},
      {"AveragePool", lower_average_pool},
  });
  return kTable;
}

}  // namespace ferrule::gpu
