// Operators that lay elements out in a fixed pattern: triangles, diagonals, marks and reversals.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// Keeps the upper or lower triangle of each matrix and zeroes the rest.
class Trilu final : public Operator {
 public:
  explicit Trilu(const Attributes& attributes) : upper_(attributes.flag("upper", true)) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    require(node.shape(0).size() >= 2, "needs a matrix, got shape {}", node.shape(0));
    if (node.has_input(1) && node.input(1).shape) {
      const Dim count = product(node.shape(1));
      require(!count.is_known() || count.value() == 1, "expected one diagonal, got shape {}",
              node.shape(1));
    }
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const int64_t rows = input.dimension(-2);
    const int64_t columns = input.dimension(-1);
    const int64_t diagonal =
        std::clamp<int64_t>(node.has_input(1) ? node.input(1).integer() : 0, -rows, columns);
    const size_t width = element_size(input.element());
    std::byte* const output = node.output(0).raw();
    node.team().for_range(input.size() / columns, columns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t edge =
            std::clamp<int64_t>(row % rows + diagonal + (upper_ ? 0 : 1), 0, columns);
        const size_t left = row * columns * width;
        const size_t right = left + edge * width;
        const size_t right_bytes = (columns - edge) * width;
        const size_t kept = upper_ ? right : left;
        std::memcpy(output + kept, input.raw() + kept, upper_ ? right_bytes : right - left);
        std::memset(output + (upper_ ? left : right), 0, upper_ ? right - left : right_bytes);
      }
    });
  }

 private:
  bool upper_;
};

ElementType eye_element(const Node& node) {
  return node.attributes.has("dtype") ? element_type_numbered(node.attributes.integer("dtype"))
                                      : node.input(0)->type.element;
}

class EyeLike final : public Operator {
 public:
  explicit EyeLike(const Node& node) : diagonal_(node.attributes.integer("k", 0)) {
    dispatch<kNumbers | kBools>(eye_element(node),
                                [&]<typename T>() { one_ = Tensor::scalar<T>(1); });
  }

  void infer(InferContext& node) const override {
    node.output(0) = {one_.element(), unknown_dims(2)};
    node.output(0).shape = node.shape(0, 2);
  }

  void run(RunContext& node) const override {
    const Tensor& output = node.output(0);
    const int64_t rows = output.shape()[0];
    const int64_t columns = output.shape()[1];
    const int64_t diagonal = std::clamp(diagonal_, -rows, columns);
    const int64_t row = std::max<int64_t>(-diagonal, 0);
    const int64_t column = std::max<int64_t>(diagonal, 0);
    fill_all(node.team(), zero_of(output.element()), output);
    fill_box(node.team(), {std::min(rows - row, columns - column)}, one_, output,
             {{columns + 1}, row * columns + column});
  }

 private:
  int64_t diagonal_;
  Tensor one_;
};

Values lower_narrow_eye(Builder& builder, const Node& node) {
  const ElementType element = eye_element(node);
  if (!kNarrowFloats.has(element)) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.set("dtype", static_cast<int64_t>(ElementType::kFloat32));
  return {builder.cast(builder.add("EyeLike", node.inputs(), std::move(attributes)), element)};
}

class OneHot final : public Operator {
 public:
  explicit OneHot(const Attributes& attributes) : axis_(attributes.integer("axis", -1)) {}

  void infer(InferContext& node) const override {
    node.output(0).element = node.input(2).element;
    Dims shape = node.shape(0);
    const Dims depth = integers_if_known(node, 1) ? sizes_or_symbols(node, 1) : unknown_dims(1);
    require(depth.size() == 1, "depth should be one number, but is {}", depth);
    shape.insert(shape.begin() + resolve_axis(axis_, shape.size() + 1), depth[0]);
    node.output(0).shape = std::move(shape);
    require(compatible(product(node.shape(2)), 2),
            "values should hold an off and an on value, but has shape {}", node.shape(2));
  }

  void run(RunContext& node) const override {
    const Tensor& output = node.output(0);
    const Tensor& values = node.input(2);
    const auto [outer, depth, inner] = split_at(output.shape(), resolve_axis(axis_, output.rank()));
    const size_t width = element_size(output.element());
    const Indices indices(node.input(0));
    fill_all(node.team(), values, output);
    for (int64_t row = 0; row < outer; ++row) {
      for (int64_t column = 0; column < inner; ++column) {
        if (const int64_t index = indices[row * inner + column]; index >= -depth && index < depth) {
          const int64_t place = (row * depth + resolve_index(index, depth)) * inner + column;
          std::memcpy(output.raw() + place * width, values.raw() + width, width);
        }
      }
    }
  }

 private:
  int64_t axis_;
};

/// The indices and the depth may be numbers of any type.
Values lower_one_hot(Builder& builder, const Node& node) {
  const auto as_index = [&](Value* value) {
    return kIndices.has(value->type.element) ? value : builder.cast(value, ElementType::kInt64);
  };
  const Values inputs = {as_index(node.input(0)), as_index(node.input(1)), node.input(2)};
  if (inputs[0] == node.input(0) && inputs[1] == node.input(1)) {
    return {};
  }
  return {builder.add("OneHot", inputs, node.attributes.passed_on())};
}

class ReverseSequence final : public Operator {
 public:
  explicit ReverseSequence(const Attributes& attributes)
      : batch_axis_(attributes.integer("batch_axis", 1)),
        time_axis_(attributes.integer("time_axis", 0)) {
    require(std::min(batch_axis_, time_axis_) == 0 && std::max(batch_axis_, time_axis_) == 1,
            "batch_axis and time_axis should be 0 and 1 in either order, but are {} and {}",
            batch_axis_, time_axis_);
  }

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    const Dims& shape = node.shape(0);
    require(shape.size() >= 2, "needs a batch and a time axis, got shape {}", shape);
    node.output(0).shape = shape;
    require(compatible(node.shape(1, 1)[0], shape[batch_axis_]), "expected {} lengths, got {}",
            shape[batch_axis_], node.shape(1)[0]);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const Shape strides = dense_strides(input.shape());
    const int64_t steps = input.shape()[time_axis_];
    const int64_t step = strides[time_axis_];
    const Indices lengths(node.input(1));
    for (int64_t sample = 0; sample < input.shape()[batch_axis_]; ++sample) {
      const int64_t length = lengths[sample];
      require(length >= 0 && length <= steps, "length {} is out of range for {} steps", length,
              steps);
      const int64_t first = sample * strides[batch_axis_];
      const Strided backwards{{-step, 1}, first + (length - 1) * step};
      const Strided rest{{step, 1}, first + length * step};
      copy_box(node.team(), {length, strides[1]}, input, backwards, node.output(0),
               {{step, 1}, first});
      copy_box(node.team(), {steps - length, strides[1]}, input, rest, node.output(0), rest);
    }
  }

 private:
  int64_t batch_axis_;
  int64_t time_axis_;
};

}  // namespace

OperatorTable pattern_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Trilu", .create = make<Trilu>, .inputs = {1, 2}, .elements = kAnyElement},
      {.name = "EyeLike",
       .create = make<EyeLike>,
       .lower = lower_narrow_eye,
       .elements = kAnyElement,
       .traits = kReadsOnlyShapes},
      {.name = "OneHot",
       .create = make<OneHot>,
       .lower = lower_one_hot,
       .inputs = {3, 3},
       .elements = kNumbers | kNarrowFloats,
       .sizes_from = {1}},
      {.name = "ReverseSequence",
       .create = make<ReverseSequence>,
       .inputs = {2, 2},
       .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
