// Running totals along an axis.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/elementwise/map.h"
#include "ops/reduce/folds.h"
#include "ops/reduce/strips.h"
#include "support/integers.h"

namespace ferrule {
namespace {

struct Order {
  bool exclusive = false;
  bool reverse = false;
};

/// Takes one element into the total of each line. Runs of a fixed length vectorise.
template <typename Fold, bool kExclusive, typename T>
void accumulate_across(typename Fold::Total* __restrict totals, const T* __restrict x,
                       T* __restrict y, int64_t width) {
  constexpr int64_t kRun = 8;
  const auto take = [&](int64_t line) {
    const auto before = totals[line];
    totals[line] = Fold::add(before, x[line]);
    y[line] = static_cast<T>(folds::value_of(kExclusive ? before : totals[line]));
  };
  int64_t first = 0;
  for (; first + kRun <= width; first += kRun) {
    for (int64_t line = 0; line < kRun; ++line) {
      take(first + line);
    }
  }
  for (; first < width; ++first) {
    take(first);
  }
}

template <typename Fold, typename T>
void accumulate(RunContext& node, int64_t axis, Order order, int64_t cost) {
  // All that is read is also written, and strips as wide as a page keep both streams flowing.
  constexpr int64_t kWidest = 1024;
  const T* x = node.input(0).data<T>();
  T* y = node.output(0).data<T>();
  const auto accumulate_strip = [&](const Strip& forwards) {
    const Strip strip = order.reverse ? forwards.reversed() : forwards;
    if (strip.width == 1) {
      return strip.for_each([=, total = Fold::kEmpty](int64_t, int64_t, int64_t at) mutable {
        const auto before = std::exchange(total, Fold::add(total, x[at]));
        y[at] = static_cast<T>(folds::value_of(order.exclusive ? before : total));
      });
    }
    const auto across =
        order.exclusive ? accumulate_across<Fold, true, T> : accumulate_across<Fold, false, T>;
    std::array<typename Fold::Total, kWidest> totals;
    std::fill_n(totals.begin(), strip.width, Fold::kEmpty);
    Checkpoints checkpoints;
    for (int64_t position = 0; position < strip.length; ++position) {
      const int64_t at = strip.start + position * strip.stride;
      across(totals.data(), x + at, y + at, strip.width);
      checkpoints.pass(strip.width);
    }
  };
  const Shape& shape = node.input(0).shape();
  const AxisSplit split = split_at(shape, resolve_axis(axis, shape.size()));
  const int64_t share = ceil_div(split.outer * split.inner, node.team().size());
  for_each_strip(node.team(), shape, axis, cost, accumulate_strip,
                 std::clamp(share, Strip::kWidest, kWidest));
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
