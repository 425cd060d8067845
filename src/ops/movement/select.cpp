// Operators that pick some elements, so that the data decides the size of the result.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <vector>

#include "base/cancellation.h"
#include "ops/movement/gather.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr ElementSet kComparable = kNumbers | kBools | kStrings;

/// The positions of the elements that are not zero, false or the empty string.
std::vector<int64_t> non_zero_positions(const Tensor& tensor) {
  static constexpr size_t kPiece = 4096;
  std::vector<int64_t> positions;
  // A caller's bools may be any bytes, and the compiler would add one as it is to `next`.
  const ElementType element =
      tensor.element() == ElementType::kBool ? ElementType::kUint8 : tensor.element();
  dispatch<kNumbers | kStrings>(element, [&]<typename T>() {
    const auto is_set = [](T value) {
      if constexpr (std::is_same_v<T, StringElement>) {
        return value.size != 0;
      } else {
        return value != T();
      }
    };
    const std::span<const T> values(tensor.raw<T>(), tensor.size());
    const auto for_each_piece = [&](const auto& body) {
      for (size_t first = 0; first < values.size(); first += kPiece) {
        check_cancelled();
        body(first, values.subspan(first, std::min(kPiece, values.size() - first)));
      }
    };
    size_t count = 0;
    for_each_piece([&](size_t /*first*/, std::span<const T> piece) {
      count += std::count_if(piece.begin(), piece.end(), is_set);
    });
    positions.reserve(count + std::min(kPiece, values.size()));
    // Writing every position and keeping some needs no branch, but room for all.
    for_each_piece([&](size_t first, std::span<const T> piece) {
      positions.resize(positions.size() + piece.size());
      int64_t* next = positions.data() + positions.size() - piece.size();
      for (size_t index = 0; index < piece.size(); ++index) {
        *next = static_cast<int64_t>(first + index);
        next += is_set(piece[index]) ? 1 : 0;
      }
      positions.resize(next - positions.data());
    });
  });
  return positions;
}

class NonZero final : public Operator {
 public:
  void infer(InferContext& node) const override {
    const std::optional<Dims>& input = node.input(0).shape;
    node.output(0) = {ElementType::kInt64,
                      Dims{input ? Dim(std::ssize(*input)) : Dim::unknown(), Dim::unknown()}};
  }

  void run(RunContext& node) const override {
    const Shape& shape = node.input(0).shape();
    const std::vector<int64_t> positions = non_zero_positions(node.input(0));
    const int64_t count = std::ssize(positions);
    const Tensor output = node.make_output(0, ElementType::kInt64, {std::ssize(shape), count});
    auto* const coordinates = output.data<int64_t>();
    node.team().for_range(count, 8 * output.shape()[0], [&](int64_t begin, int64_t end) {
      for (int64_t found = begin; found < end; ++found) {
        int64_t rest = positions[found];
        for (size_t axis = shape.size(); axis-- > 0;) {
          const int64_t carried = rest < shape[axis] ? 0 : rest / shape[axis];
          coordinates[axis * count + found] = rest - carried * shape[axis];
          rest = carried;
        }
      }
    });
  }
};

/// An operator that keeps some slices along an axis, or without one some elements of the flattened
/// input.
class Selection : public Operator {
 public:
  explicit Selection(const Attributes& attributes)
      : flattens_(!attributes.has("axis")), axis_(attributes.integer("axis", 0)) {}

 protected:
  void describe_kept(InferContext& node, const Dim& count) const {
    Dims shape = flattens_ ? Dims(1) : node.shape(0);
    shape[resolve_axis(axis_, shape.size())] = count;
    node.output(0).shape = std::move(shape);
  }

  Tensor source(const RunContext& node) const {
    return flattens_ ? node.input(0).reshaped({node.input(0).size()}) : node.input(0);
  }

  size_t axis_of(const Tensor& source) const { return resolve_axis(axis_, source.rank()); }

  void keep(RunContext& node, std::span<int64_t> positions) const {
    const Tensor data = source(node);
    Shape shape = data.shape();
    shape[axis_of(data)] = std::ssize(positions);
    gather(node.team(), data, axis_of(data),
           Tensor::borrow(ElementType::kInt64, {std::ssize(positions)}, positions.data()),
           node.make_output(0, data.element(), std::move(shape)));
  }

 private:
  bool flattens_;
  int64_t axis_;
};

class Compress final : public Selection {
 public:
  using Selection::Selection;

  void infer(InferContext& node) const override {
    node.require_element(1, kBools);
    describe_kept(node, Dim::unknown());
    node.shape(1, 1);
  }

  void run(RunContext& node) const override {
    std::vector<int64_t> positions = non_zero_positions(node.input(1));
    keep(node, positions);
  }
};

/// Negative, zero or positive. NaNs are equal to each other and above every number.
template <typename T>
int compare(T a, T b) {
  if constexpr (std::is_same_v<T, StringElement>) {
    return a.view().compare(b.view());
  } else if (std::isnan(a) || std::isnan(b)) {
    return int{std::isnan(a)} - int{std::isnan(b)};
  } else {
    return int{a > b} - int{a < b};
  }
}

/// The slices along an axis, sorted into groups of equal ones.
struct Groups {
  std::vector<int64_t> firsts;  ///< For each group, the position of its first slice.
  std::vector<int64_t> of;      ///< For each slice, its group.

  Groups(int64_t count, FunctionRef<int(int64_t, int64_t)> compare_slices) : of(count) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return compare_slices(a, b) < 0; });
    for (const int64_t position : order) {
      if (firsts.empty() || compare_slices(firsts.back(), position) != 0) {
        firsts.push_back(position);
      }
      of[position] = std::ssize(firsts) - 1;
    }
  }

  void renumber_as_first_seen() {
    std::vector<int64_t> numbers(firsts.size(), -1);
    firsts.clear();
    Checkpoints checkpoints;
    for (int64_t position = 0; position < std::ssize(of); ++position) {
      checkpoints.pass();
      int64_t& number = numbers[of[position]];
      if (number < 0) {
        number = std::ssize(firsts);
        firsts.push_back(position);
      }
      of[position] = number;
    }
  }
};

Groups group_slices(const Tensor& data, size_t axis) {
  const AxisSplit split = split_at(data.shape(), axis);
  const int64_t rows = data.size() > 0 ? split.outer : 0;
  std::optional<Groups> groups;
  dispatch<kComparable>(data.element(), [&]<typename T>() {
    const T* const values = data.data<T>();
    Checkpoints checkpoints;
    groups.emplace(split.length, [&](int64_t a, int64_t b) {
      for (int64_t row = 0; row < rows; ++row) {
        checkpoints.pass(split.inner);
        const T* const line = values + row * split.length * split.inner;
        for (int64_t column = 0; column < split.inner; ++column) {
          const int order = compare(line[a * split.inner + column], line[b * split.inner + column]);
          if (order != 0) {
            return order;
          }
        }
      }
      return 0;
    });
  });
  return std::move(groups).value();
}

class Unique final : public Selection {
 public:
  explicit Unique(const Attributes& attributes)
      : Selection(attributes), sorted_(attributes.flag("sorted", true)) {}

  void infer(InferContext& node) const override {
    const Dim count = Dim::unknown();
    node.output(1) = {ElementType::kInt64, Dims{count}};
    node.output(2) = {ElementType::kInt64, unknown_dims(1)};
    node.output(3) = {ElementType::kInt64, Dims{count}};
    describe_kept(node, count);
  }

  void run(RunContext& node) const override {
    const Tensor data = source(node);
    Groups groups = group_slices(data, axis_of(data));
    if (!sorted_) {
      groups.renumber_as_first_seen();
    }
    std::vector<int64_t> counts(groups.firsts.size());
    for (const int64_t group : groups.of) {
      ++counts[group];
    }
    keep(node, groups.firsts);
    node.set_output(1, Tensor::list<int64_t>(groups.firsts));
    node.set_output(2, Tensor::list<int64_t>(groups.of));
    node.set_output(3, Tensor::list<int64_t>(counts));
  }

 private:
  bool sorted_;
};

}  // namespace

OperatorTable selection_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "NonZero", .create = make<NonZero>, .elements = kComparable, .traits = kDynamic},
      {.name = "Compress",
       .create = make<Compress>,
       .inputs = {2, 2},
       .elements = kAnyElement,
       .traits = kDynamic},
      {.name = "Unique",
       .create = make<Unique>,
       .most_outputs = 4,
       .elements = kComparable,
       .traits = kDynamic},
  });
  return kTable;
}

}  // namespace ferrule
