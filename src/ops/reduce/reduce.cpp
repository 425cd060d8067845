// Reductions over any set of axes. Floats are accumulated as doubles, and integers in 64 bits.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/elementwise/contents.h"
#include "ops/operator.h"
#include "ops/reduce/folds.h"
#include "ops/strided_walk.h"

namespace ferrule {
namespace {

/// A tensor's axes, sorted into those that are kept and those that are reduced.
class Partition {
 public:
  Partition(const Shape& shape, uint64_t reduced) {
    const Shape strides = dense_strides(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((reduced >> axis & 1) == 0) {
        kept_.push_back(shape[axis]);
        kept_strides_.push_back(strides[axis]);
        continue;
      }
      count_ *= shape[axis];
      if (!sizes_.empty() && strides_.back() == strides[axis] * shape[axis]) {
        sizes_.back() *= shape[axis];
        strides_.back() = strides[axis];
      } else if (shape[axis] != 1) {
        sizes_.push_back(shape[axis]);
        strides_.push_back(strides[axis]);
      }
    }
    if (!sizes_.empty() && strides_.back() == 1) {
      run_ = sizes_.back();
      sizes_.pop_back();
    }
  }

  /// How many elements make one result.
  int64_t count() const { return count_; }

  /// How many of those lie side by side. If it is 1, then neighbouring results do instead.
  int64_t run() const { return run_; }

  /// Walks the results, and the first element of each.
  StridedWalk results() const { return {kept_, {kept_strides_}}; }

  /// Calls `body` with the offset of each run of the result whose first element is at `offset`.
  void for_each_run(int64_t offset, FunctionRef<void(int64_t)> body, size_t level = 0) const {
    if (count_ == 0) {
      return;
    }
    if (level == sizes_.size()) {
      return body(offset);
    }
    for (int64_t index = 0; index < sizes_[level]; ++index) {
      for_each_run(offset + index * strides_[level], body, level + 1);
    }
  }

 private:
  Shape kept_;
  Shape kept_strides_;
  Shape sizes_;  // With `strides_`, the reduced axes outside a run, merged where they can be.
  Shape strides_;
  int64_t count_ = 1;
  int64_t run_ = 1;
};

/// What is done to a total to make it the result.
enum class Finish { kNone, kMean, kRoot, kLog };

template <typename T, typename Number>
T finished(Number total, Finish finish, int64_t count) {
  switch (finish) {
    case Finish::kMean:
      // The mean of no floats is NaN, and that of no integers is zero.
      return static_cast<T>(total / static_cast<Number>(std::max<int64_t>(
                                        count, std::is_integral_v<Number> ? 1 : 0)));
    case Finish::kRoot: return converted<T>(std::sqrt(static_cast<double>(total)));
    case Finish::kLog: return converted<T>(std::log(static_cast<double>(total)));
    default: return converted<T>(total);
  }
}

template <typename Fold, typename T>
void reduce(RunContext& node, const Partition& axes, Finish finish) {
  // Jobs stay wide however long the reduction is, so that they read whole cache lines.
  constexpr int64_t kBlock = 256;
  constexpr int64_t kMostCost = 4096;
  const T* input = node.input(0).raw<T>();
  T* output = node.output(0).raw<T>();
  const StridedWalk results = axes.results();
  const int64_t cost = axes.run() > 1 ? axes.count() : std::min(axes.count(), kMostCost);
  results.for_each_run(node.team(), cost, [&](const StridedWalk::Run& run) {
    std::array<typename Fold::Total, kBlock> totals;
    const int64_t step = results.step(0);
    Checkpoints checkpoints;
    for (int64_t first = 0; first < run.length; first += kBlock) {
      const int64_t width = std::min(kBlock, run.length - first);
      std::fill_n(totals.begin(), width, Fold::kEmpty);
      axes.for_each_run(run.operands[0] + first * step, [&](int64_t offset) {
        checkpoints.pass(width * axes.run());
        const T* x = input + offset;
        if (axes.run() == 1) {
          std::transform(totals.begin(), totals.begin() + width, x, totals.begin(),
                         [](auto total, T value) { return Fold::add(total, value); });
          return;
        }
        for (int64_t index = 0; index < width; ++index) {
          totals[index] = folds::fold_run<Fold>(totals[index], x + index * step, axes.run());
        }
      });
      for (int64_t index = 0; index < width; ++index) {
        output[run.output + first + index] =
            finished<T>(folds::value_of(totals[index]), finish, axes.count());
      }
    }
  });
}

/// The attributes and the shape rule of every reduction.
class Reduction : public Operator {
 public:
  explicit Reduction(const Attributes& attributes)
      : keep_dims_(attributes.flag("keepdims", true)),
        empty_means_none_(attributes.flag("noop_with_empty_axes")) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    const Dims& input = node.shape(0);
    if (keep_dims_ && node.has_input(1) && !node.fact(1).integers()) {
      node.output(0).shape = unknown_dims(input.size());
    }
    const uint64_t reduced =
        mask(node.has_input(1) ? node.known_integers(1) : Shape(), input.size());
    Dims shape;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      if ((reduced >> axis & 1) == 0) {
        shape.push_back(input[axis]);
      } else if (keep_dims_) {
        shape.emplace_back(1);
      }
    }
    node.output(0).shape = std::move(shape);
  }

 protected:
  Partition partition(const RunContext& node) const {
    const Shape axes = node.has_input(1) ? node.input(1).integers() : Shape();
    return {node.input(0).shape(), mask(axes, node.input(0).rank())};
  }

 private:
  /// A bit for each axis that is reduced.
  uint64_t mask(const Shape& axes, size_t rank) const {
    require(rank <= kMostDimensions, "the input has {} dimensions, but the limit is {}", rank,
            kMostDimensions);
    uint64_t bits = axes.empty() && !empty_means_none_ ? ~uint64_t{0} : 0;
    for (const int64_t axis : axes) {
      bits |= uint64_t{1} << resolve_axis(axis, rank);
    }
    return bits;
  }

  bool keep_dims_;
  bool empty_means_none_;
};

constexpr ElementSet kComparable = kWideNumbers | kBools | kBytes;

template <template <typename> typename Fold, Finish kFinish, ElementSet kElements>
class Reduce : public Reduction {
 public:
  explicit Reduce(const Attributes& attributes) : Reduction(attributes) {}

  void run(RunContext& node) const override {
    const Partition axes = partition(node);
    dispatch<kElements>(node.input(0).element(),
                        [&]<typename T>() { reduce<Fold<T>, T>(node, axes, kFinish); });
  }
};

/// Exporters count a tensor's elements with this.
class ReduceProd final : public Reduce<folds::Product, Finish::kNone, kWideNumbers> {
 public:
  explicit ReduceProd(const Attributes& attributes) : Reduce(attributes) {}

  void infer(InferContext& node) const override {
    Reduction::infer(node);
    const std::optional<Dims> factors = node.fact(0).integers();
    const std::optional<Dims>& shape = node.output(0).shape;
    if (factors && shape && product(*shape) == 1) {
      const Dim total = product(*factors);
      if (total == product(*factors)) {  // An overflow gives a fresh symbol each time.
        contents::set_if_exact(node, {total});
      }
    }
  }
};

Values lower_axes(Builder& builder, const Node& node) {
  return attributes_to_inputs(builder, node, node.op == "ReduceSum" ? 13 : 18, {"axes"});
}

constexpr OperatorSpec row(std::string_view name, Operator* (*create)(const Node&),
                           ElementSet elements) {
  return {.name = name,
          .create = create,
          .lower = lower_axes,
          .inputs = {1, 2},
          .elements = elements,
          .sizes_from = {1}};
}

template <template <typename> typename Fold, Finish kFinish = Finish::kNone,
          ElementSet kElements = kWideNumbers>
constexpr OperatorSpec row(std::string_view name) {
  return row(name, make<Reduce<Fold, kFinish, kElements>>, kElements);
}

}  // namespace

OperatorTable reduce_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      row<folds::Sum>("ReduceSum"),
      row<folds::Sum, Finish::kMean>("ReduceMean"),
      row<folds::Sum, Finish::kLog>("ReduceLogSum"),
      row<folds::SumOfMagnitudes>("ReduceL1"),
      row<folds::SumOfSquares>("ReduceSumSquare"),
      row<folds::SumOfSquares, Finish::kRoot>("ReduceL2"),
      row<folds::LogSumExp>("ReduceLogSumExp"),
      row<folds::Max, Finish::kNone, kComparable>("ReduceMax"),
      row<folds::Min, Finish::kNone, kComparable>("ReduceMin"),
      row("ReduceProd", make<ReduceProd>, kWideNumbers),
  });
  return kTable;
}

}  // namespace ferrule
