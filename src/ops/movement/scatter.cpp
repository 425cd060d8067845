// Operators that copy a tensor and then update it at indices.

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "ops/builder.h"
#include "ops/movement/addresses.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

enum class Reduction { kNone, kAdd, kMultiply, kMax, kMin, kMean };

Reduction reduction_of(const Attributes& attributes) {
  return attributes.choice<Reduction>("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

/// Integers wrap, and NaN wins over any number.
template <typename T>
T combine(Reduction reduction, T old, T update) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (reduction) {
    case Reduction::kAdd: return static_cast<T>(static_cast<Wide>(old) + static_cast<Wide>(update));
    case Reduction::kMultiply: {
      const Wide product = static_cast<Wide>(old) * static_cast<Wide>(update);
      return static_cast<T>(product);
    }
    case Reduction::kMax: return old >= update || std::isnan(old) ? old : update;
    default: return old <= update || std::isnan(old) ? old : update;
  }
}

/// Updates a tensor on one thread, so that updates of one place are applied in their order.
class Updater {
 public:
  Updater(const Addresses& addresses, const Tensor& updates, const Tensor& output)
      : addresses_(addresses), updates_(updates), output_(output) {}

  void replace() {
    const auto width = static_cast<int64_t>(element_size(output_.element()));
    const int64_t item_bytes = addresses_.slice() * width;
    addresses_.for_each(alone_, [&](int64_t first, std::span<const int64_t> offsets) {
      with_copier(item_bytes, [=, target = output_.raw(), source = updates_.raw()](auto copy_item) {
        const std::byte* next = source + first * item_bytes;
        for (const int64_t offset : offsets) {
          copy_item(target + offset * width, std::exchange(next, next + item_bytes));
        }
      });
    });
  }

  template <typename T>
  void reduce(Reduction reduction) {
    T* const output = output_.data<T>();
    for_each_update<T>([=](int64_t offset, T update) {
      output[offset] = combine(reduction, output[offset], update);
    });
  }

  /// Sums in a type that cannot overflow. Integers round down.
  template <typename T>
  void average() {
    using Sum = std::conditional_t<std::is_integral_v<T>, __int128, long double>;
    const std::span<T> output = output_.elements<T>();
    std::vector<Sum> sums(output.begin(), output.end());
    std::vector<int64_t> counts(output.size(), 1);
    for_each_update<T>([&](int64_t offset, T update) {
      sums[offset] += update;
      ++counts[offset];
    });
    for (size_t offset = 0; offset < output.size(); ++offset) {
      Sum mean = sums[offset] / counts[offset];
      if constexpr (std::is_integral_v<T>) {
        mean -= mean * counts[offset] > sums[offset] ? 1 : 0;
      }
      output[offset] = static_cast<T>(mean);
    }
  }

 private:
  template <typename T, typename Body>
  void for_each_update(Body body) {
    const int64_t slice = addresses_.slice();
    addresses_.for_each(alone_, [&](int64_t first, std::span<const int64_t> offsets) {
      const T* update = updates_.data<T>() + first * slice;
      for (const int64_t offset : offsets) {
        for (int64_t element = 0; element < slice; ++element) {
          body(offset + element, *update++);
        }
      }
    });
  }

  const Addresses& addresses_;
  const Tensor& updates_;
  const Tensor& output_;
  Team alone_;
};

class Scatter : public Operator {
 public:
  explicit Scatter(const Attributes& attributes) : reduction_(reduction_of(attributes)) {}

  void infer(InferContext& node) const final {
    node.require_element(1, kIndices);
    require(node.input(2).element == node.input(0).element, "cannot update {} with {}",
            node.input(0).element, node.input(2).element);
    if (reduction_ != Reduction::kNone) {
      node.require_element(0, reduction_ == Reduction::kMean ? kNumbers : kNumbers | kBools);
    }
    node.output(0).shape = node.shape(0);
    const Dims expected = shape_of_updates(node.shape(0), node.shape(1));
    require(compatible(node.shape(2), expected), "the updates should have shape {}, but have {}",
            expected, node.shape(2));
  }

  void run(RunContext& node) const final {
    const Tensor& output = node.output(0);
    copy_all(node.team(), node.input(0), output);
    const Addresses places = addresses(output.shape(), node.input(1));
    Updater updater(places, node.input(2), output);
    if (reduction_ == Reduction::kNone) {
      updater.replace();
    } else if (reduction_ == Reduction::kMean) {
      dispatch<kNumbers>(output.element(), [&]<typename T>() { updater.average<T>(); });
    } else {
      dispatch<kNumbers | kBools>(output.element(),
                                  [&]<typename T>() { updater.reduce<T>(reduction_); });
    }
  }

 private:
  virtual Dims shape_of_updates(const Dims& data, const Dims& indices) const = 0;
  virtual Addresses addresses(const Shape& data, const Tensor& indices) const = 0;

  Reduction reduction_;
};

class ScatterElements final : public Scatter {
 public:
  explicit ScatterElements(const Attributes& attributes)
      : Scatter(attributes), axis_(attributes.integer("axis", 0)) {}

 private:
  Dims shape_of_updates(const Dims& data, const Dims& indices) const override {
    check_element_indices(data, indices, axis_);
    return indices;
  }

  Addresses addresses(const Shape& data, const Tensor& indices) const override {
    return Addresses::of_elements(data, indices, resolve_axis(axis_, data.size()));
  }

  int64_t axis_;
};

class ScatterND final : public Scatter {
 public:
  using Scatter::Scatter;

 private:
  Dims shape_of_updates(const Dims& data, const Dims& indices) const override {
    return shape_of_tuples(data, indices, 0);
  }

  Addresses addresses(const Shape& data, const Tensor& indices) const override {
    return Addresses::of_tuples(data, indices, 0);
  }
};

/// Writes a run of positions into each sample of a cache.
class TensorScatter final : public Operator {
 public:
  explicit TensorScatter(const Attributes& attributes)
      : axis_(attributes.integer("axis", -2)),
        mode_(attributes.choice<Mode>("mode", {"linear", "circular"})) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 2);
    node.require_element(2, kIndices);
    const Dims& cache = node.shape(0);
    node.output(0).shape = cache;
    const size_t axis = resolve_axis(axis_, cache.size());
    require(axis != 0, "the axis cannot be that of the batch");
    const Dims& update = node.shape(1, cache.size());
    Dims expected = cache;
    expected[axis] = min(cache[axis], update[axis]);
    require(compatible(update, expected), "an update of shape {} does not fit a cache of shape {}",
            update, cache);
    if (node.has_input(2)) {
      require(compatible(node.shape(2, 1)[0], cache[0]), "expected {} write indices, got {}",
              cache[0], node.shape(2)[0]);
    }
  }

  void run(RunContext& node) const override {
    const Tensor& update = node.input(1);
    const Tensor& cache = node.output(0);
    copy_all(node.team(), node.input(0), cache);
    const size_t axis = resolve_axis(axis_, cache.rank());
    const int64_t capacity = cache.shape()[axis];
    const AxisSplit split = split_at(update.shape(), axis);
    const int64_t rows = split.outer / cache.shape()[0];
    for (int64_t sample = 0; sample < cache.shape()[0]; ++sample) {
      const auto write = [&](int64_t from, int64_t to, int64_t count) {
        const auto place = [&](int64_t length, int64_t position) {
          return Strided{{length * split.inner, 1},
                         (sample * rows * length + position) * split.inner};
        };
        copy_box(node.team(), {rows, count * split.inner}, update, place(split.length, from), cache,
                 place(capacity, to));
      };
      const int64_t index = node.has_input(2) ? Indices(node.input(2))[sample] : 0;
      require(mode_ == Mode::kCircular || (index >= 0 && index <= capacity - split.length),
              "cannot write {} positions at {} in a cache of {}", split.length, index, capacity);
      const int64_t start = (index % capacity + capacity) % capacity;
      const int64_t before_wrap = std::min(split.length, capacity - start);
      write(0, start, before_wrap);
      write(before_wrap, 0, split.length - before_wrap);
    }
  }

 private:
  enum class Mode { kLinear, kCircular };

  int64_t axis_;
  Mode mode_;
};

Values lower_old_scatter(Builder& builder, const Node& node) {
  return {builder.add("ScatterElements", node.inputs(), node.attributes.passed_on())};
}

/// Narrow floats are moved as they are, but reduced in float32.
Values widen_reduction(Builder& builder, const Node& node) {
  const ElementType element = node.input(0)->type.element;
  if (!kNarrowFloats.has(element) || reduction_of(node.attributes) == Reduction::kNone) {
    return {};
  }
  Value* data = builder.cast(node.input(0), ElementType::kFloat32);
  Value* updates = builder.cast(node.input(2), ElementType::kFloat32);
  return {builder.cast(
      builder.add(node.op, {data, node.input(1), updates}, node.attributes.passed_on()), element)};
}

}  // namespace

OperatorTable scatter_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Scatter", .lower = lower_old_scatter, .inputs = {3, 3}, .elements = kAnyElement},
      {.name = "ScatterElements",
       .create = make<ScatterElements>,
       .lower = widen_reduction,
       .inputs = {3, 3},
       .elements = kAnyElement},
      {.name = "ScatterND",
       .create = make<ScatterND>,
       .lower = widen_reduction,
       .inputs = {3, 3},
       .elements = kAnyElement},
      {.name = "TensorScatter",
       .create = make<TensorScatter>,
       .inputs = {2, 3},
       .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
