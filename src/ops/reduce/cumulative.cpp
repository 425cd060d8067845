// Running totals along an axis.

#include <array>

#include "ops/elementwise/map.h"
#include "ops/reduce/folds.h"
#include "ops/reduce/strips.h"

namespace ferrule {
namespace {

struct Order {
  bool exclusive = false;
  bool reverse = false;
};

template <typename Fold, typename T>
void accumulate(RunContext& node, int64_t axis, Order order, int64_t cost) {
  const T* x = node.input(0).data<T>();
  T* y = node.output(0).data<T>();
  for_each_strip(node.team(), node.input(0).shape(), axis, cost, [&](const Strip& forwards) {
    const Strip strip = order.reverse ? forwards.reversed() : forwards;
    auto totals = strip.per_line(Fold::kEmpty);
    strip.for_each(
        [&, exclusive = order.exclusive](int64_t line, int64_t /*position*/, int64_t at) {
          const auto before = totals[line];
          totals[line] = Fold::add(before, x[at]);
          y[at] = static_cast<T>(folds::value_of(exclusive ? before : totals[line]));
        });
  });
}

template <template <typename> typename Fold>
class Cumulative final : public Operator {
 public:
  explicit Cumulative(const Attributes& attributes)
      : order_{attributes.flag("exclusive"), attributes.flag("reverse")} {}

  void infer(InferContext& node) const override {
    node.output(0).shape = node.input(0).shape;
    node.require_element(1, kIndices);
    require(compatible(product(node.shape(1)), 1),
            "the axis should be one number, but has shape {}", node.shape(1));
  }

  void run(RunContext& node) const override {
    dispatch<kWideNumbers>(node.input(0).element(), [&]<typename T>() {
      accumulate<Fold<T>, T>(node, node.input(1).integer(), order_, kCheap);
    });
  }

 private:
  Order order_;
};

class LogCumSumExp final : public Operator {
 public:
  explicit LogCumSumExp(const Attributes& attributes) : axis_(attributes.integer("axis", 0)) {}

  void infer(InferContext& node) const override {
    resolve_axis(axis_, node.shape(0).size());
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      accumulate<folds::LogSumExp<T>, T>(node, axis_, {}, kCostly);
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

OperatorTable cumulative_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "CumSum",
       .create = make<Cumulative<folds::Sum>>,
       .inputs = {2, 2},
       .elements = kWideNumbers},
      {.name = "CumProd",
       .create = make<Cumulative<folds::Product>>,
       .inputs = {2, 2},
       .elements = kWideNumbers},
      {.name = "LogCumSumExp", .create = make<LogCumSumExp>},
  });
  return kTable;
}

}  // namespace ferrule
