// Reductions, global pools and cumulative sums.

#include <array>

#include "kernels/rows.h"
#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

using Fold = Expr (*)(const Row&);

Expr total_of(const Row& row, Expr (*term)(Expr)) {
  const auto term_at = [&](Expr position) { return term(row(position)); };
  return row.crew.reduce(convert(row.x.type(), 0), term_at, sum);
}

Expr sum_of(const Row& row) {
  return total_of(row, [](Expr x) { return x; });
}

Expr mean_of(const Row& row) {
  return sum_of(row) / convert(Type::kF32, row.length);
}

Expr log_of_sum(const Row& row) {
  return log(sum_of(row));
}

Expr sum_of_magnitudes(const Row& row) {
  return total_of(row, abs);
}

Expr sum_of_squares(const Row& row) {
  return total_of(row, [](Expr x) { return product(x, x); });
}

Expr norm_of(const Row& row) {
  return sqrt(sum_of_squares(row));
}

Expr product_of(const Row& row) {
  return row.crew.reduce(convert(row.x.type(), 1), row, product);
}

Expr largest_of(const Row& row) {
  return row.crew.reduce(lowest(row.x.type()), row, maximum);
}

Expr smallest_of(const Row& row) {
  return row.crew.reduce(highest(row.x.type()), row, minimum);
}

Expr log_sum_exp(const Row& row) {
  const Expr largest = largest_of(row);
  const auto term = [&](Expr position) { return exp(row(position) - largest); };
  const Expr total = row.crew.reduce(0.0, term, sum);
  return choose(is_infinite(largest) || is_nan(largest), largest, largest + log(total));
}

void reduce(const Node& node, const Operand& x, const Rows& rows, Fold fold) {
  const Shape shape = node.shape();
  const auto body = [=](const Crew& crew, const Sink& sink) {
    const Expr result = fold({crew, x, rows.length()});
    crew.once([&] { sink.write({shape, crew.row()}, result); });
  };
  node.set_output(produce_by_rows(node.planner(), x.element(), shape, {x}, rows, body));
}

template <Fold kFold, bool kTakesIntegers = false>
void lower_reduction(const Node& node) {
  const Operand x = kTakesIntegers ? node.input(0) : float_input(node, 0);
  decline_unless(x.type() == Type::kF32 || widened(x.element()) == x.element(),
                 "it reduces only floats, int32 and int64");
  node.attributes().ignore({"keepdims"});
  const std::optional<std::vector<int64_t>> axes = node.constant<int64_t>(1);
  decline_unless(axes.has_value(), "the axes are not known before it runs");
  const bool empty_means_none = node.attributes().flag("noop_with_empty_axes");
  std::vector<bool> is_reduced(x.rank(), axes->empty() && !empty_means_none);
  for (const int64_t axis : *axes) {
    is_reduced.at(resolve_axis(axis, x.rank())) = true;
  }
  reduce(node, x, Rows(x.shape(), is_reduced), kFold);
}

template <Fold kFold>
void lower_global_pool(const Node& node) {
  const Operand x = float_input(node, 0);
  reduce(node, x, Rows::from(x.shape(), 2), kFold);
}

void lower_cumulative_sum(const Node& node) {
  const Operand x = node.input(0);
  const std::optional<std::vector<int64_t>> axis = node.constant<int64_t>(1);
  decline_unless(axis && axis->size() == 1, "the axis is not known before it runs");
  decline_unless(axis->at(0) >= -x.rank() && axis->at(0) < x.rank(), "the axis is out of range");
  const bool is_exclusive = node.attributes().flag("exclusive");
  const bool is_reversed = node.attributes().flag("reverse");
  const Rows rows = Rows::along(x.shape(), resolve_axis(axis->at(0), x.rank()));
  Planner& planner = node.planner();
  const auto producer = [=, &planner](const Sink& sink) {
    planner.for_each(rows.count(), [&](Expr row) {
      Variable total(convert(x.type(), 0));
      loop(rows.length(), [&](Expr step) {
        const Index index = rows.index(row, is_reversed ? Expr(rows.length()) - 1 - step : step);
        const Expr before = total;
        total = sum(before, x.at(index));
        sink.write(index, is_exclusive ? before : total);
      });
    });
  };
  node.set_output(planner.produce(x.element(), x.shape(), {x}, producer));
}

}  // namespace

OperatorTable reduction_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"ReduceSum", lower_reduction<sum_of, true>},
      {"ReduceL1", lower_reduction<sum_of_magnitudes, true>},
      {"ReduceSumSquare", lower_reduction<sum_of_squares, true>},
      {"ReduceProd", lower_reduction<product_of, true>},
      {"ReduceMax", lower_reduction<largest_of, true>},
      {"ReduceMin", lower_reduction<smallest_of, true>},
      {"ReduceMean", lower_reduction<mean_of>},
      {"ReduceL2", lower_reduction<norm_of>},
      {"ReduceLogSum", lower_reduction<log_of_sum>},
      {"ReduceLogSumExp", lower_reduction<log_sum_exp>},
      {"GlobalAveragePool", lower_global_pool<mean_of>},
      {"GlobalMaxPool", lower_global_pool<largest_of>},
      {"CumSum", lower_cumulative_sum},
  });
  return kTable;
}

}  // namespace ferrule::gpu
