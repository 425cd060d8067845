// Normalisation over the last axes of a tensor.

#include <array>

#include "ops/builder.h"
#include "ops/nn/statistics.h"
#include "ops/operator.h"
#include "ops/retype.h"
#include "ops/strided_walk.h"

namespace ferrule {
namespace {

constexpr auto kFloat32Number = static_cast<int64_t>(ElementType::kFloat32);

/// LayerNormalization, and RMSNormalization, which takes the mean to be zero. Statistics are
/// computed in float64, which is at least what any `stash_type` asks for.
template <bool kCentres>
class RowNormalization final : public Operator {
 public:
  explicit RowNormalization(const Attributes& attributes)
      : axis_(attributes.integer("axis", -1)), epsilon_(attributes.real("epsilon", 1e-5F)) {
    attributes.ignore({"stash_type"});
  }

  void infer(InferContext& node) const override {
    node.require_same_element(0, 3);
    node.output(1).element = node.output(2).element = ElementType::kFloat32;
    const Dims& shape = node.shape(0);
    Dims statistics(shape.begin(), shape.begin() + resolve_axis(axis_, shape.size()));
    statistics.resize(shape.size(), 1);
    node.output(0).shape = shape;
    node.output(1).shape = statistics;
    node.output(2).shape = statistics;
    for (const size_t index : {1, 2}) {
      if (node.has_input(index)) {
        require(compatible(broadcast(shape, node.shape(index)), shape),
                "input {} of shape {} does not broadcast to {}", index, node.shape(index), shape);
      }
    }
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() { run_as<T>(node); });
  }

 private:
  template <typename T>
  void run_as(RunContext& node) const {
    const Tensor& x = node.input(0);
    const size_t axis = resolve_axis(axis_, x.rank());
    const int64_t rows = element_count(x.shape().range(0, axis));
    const int64_t length = element_count(x.shape().range(axis, x.rank()));
    // The usual scale and bias are one row each, and are applied while a row is in cache.
    const auto is_row = [&](const Tensor& operand) {
      const size_t leading = operand.rank() - std::min(operand.rank(), x.rank() - axis);
      return operand.size() == length && element_count(operand.shape().range(0, leading)) == 1;
    };
    const bool by_rows = is_row(node.input(1)) && (!node.has_input(2) || is_row(node.input(2)));
    const T* scale = node.input(1).data<T>();
    const T* bias = node.has_input(2) ? node.input(2).data<T>() : nullptr;
    node.team().for_range(rows, 4 * length, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        T* y = node.output(0).data<T>() + row * length;
        standardize(node, row, x.data<T>() + row * length, length, y);
        if (by_rows) {
          scale_and_shift(y, length, scale, 1, bias, 1);
        }
      }
    });
    if (!by_rows) {
      const Tensor& y = node.output(0);
      const auto walk = StridedWalk::broadcasting(y, {&node.input(1), &node.input(bias ? 2 : 1)});
      walk.for_each_run(node.team(), 2, [&](const StridedWalk::Run& run) {
        scale_and_shift(y.data<T>() + run.output, run.length, scale + run.operands[0], walk.step(0),
                        bias ? bias + run.operands[1] : nullptr, walk.step(1));
      });
    }
  }

  template <typename T>
  void standardize(const RunContext& node, int64_t row, const T* x, int64_t length, T* y) const {
    const Moments moments =
        kCentres ? moments_of(x, length) : Moments{0, sum_of_squares(x, length) / length};
    const double factor = moments.inverse_deviation(epsilon_);
    in_pieces(length, [=](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        y[index] = static_cast<T>((x[index] - moments.mean) * factor);
      }
    });
    if (node.has_output(1)) {
      node.output(1).data<float>()[row] = static_cast<float>(moments.mean);
    }
    if (node.has_output(2)) {
      node.output(2).data<float>()[row] = static_cast<float>(factor);
    }
  }

  template <typename T>
  static void scale_and_shift(T* y, int64_t length, const T* scale, int64_t scale_step,
                              const T* bias, int64_t bias_step) {
    in_pieces(length, [=](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        y[index] *= scale[index * scale_step];
      }
    });
    for (int64_t index = 0; bias != nullptr && index < length; ++index) {
      y[index] += bias[index * bias_step];
    }
  }

  int64_t axis_;
  float epsilon_;
};

/// Leaves the kernel only float32 statistics.
Values lower_stash_type(Builder& builder, const Node& node) {
  const int64_t stash_type = node.attributes.integer("stash_type", kFloat32Number);
  if (stash_type == kFloat32Number) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("stash_type");
  Values results = builder.add(node.op, node.inputs(), attributes, node.outputs().size());
  for (size_t index = 1; index < results.size(); ++index) {
    results[index] = builder.cast(results[index], element_type_numbered(stash_type));
  }
  return results;
}

/// Leaves the kernel only a scale of the input's type. The result has the type of the scale.
Values lower_mixed_types(Builder& builder, const Node& node) {
  const ElementType input = node.input(0)->type.element;
  const ElementType result = node.input(1)->type.element;
  if (input == result) {
    return {};
  }
  const bool is_wide = input == ElementType::kFloat64 || result == ElementType::kFloat64;
  const ElementType common = is_wide ? ElementType::kFloat64 : ElementType::kFloat32;
  return {builder.cast(computed_as(builder, node, common), result)};
}

Values lower_simplified(Builder& builder, const Node& node) {
  return {builder.add("RMSNormalization", node.inputs(), node.attributes.passed_on())};
}

}  // namespace

OperatorTable layer_norm_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "LayerNormalization",
       .create = make<RowNormalization<true>>,
       .lower = lower_stash_type,
       .inputs = {2, 3},
       .most_outputs = 3},
      {.name = "RMSNormalization",
       .create = make<RowNormalization<false>>,
       .lower = lower_mixed_types,
       .inputs = {2, 2}},
      {.name = "SimplifiedLayerNormalization",
       .lower = lower_simplified,
       .inputs = {2, 2},
       .most_outputs = 2},
  });
  return kTable;
}

}  // namespace ferrule
