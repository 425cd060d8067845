// RNN, GRU, LSTM and ONNX Runtime's LSTM with 8-bit weights.

#include <array>
#include <optional>
#include <utility>

#include "ops/builder.h"
#include "ops/operator.h"
#include "ops/recurrent/recurrence.h"

namespace ferrule {
namespace {

using enum RecurrentSettings::Input;

template <typename T>
class PortableArithmetic final : public RecurrentArithmetic<T> {
 public:
  PortableArithmetic(const RecurrentSettings& settings, Tensor w, Tensor r)
      : settings_(settings), w_(std::move(w)), r_(std::move(r)) {}

  void product(Team& team, int64_t direction, WeightPart part, const T* a, int64_t rows,
               T* c) const override {
    const Tensor& weights = part == WeightPart::kInput ? w_ : r_;
    const int64_t depth = weights.shape()[2];
    const IndexRange columns = rows_of(part, settings_, r_.shape()[2]);
    const T* first = weights.data<T>() + (direction * weights.shape()[1] + columns.begin) * depth;
    multiply<T>(team, {rows, depth, columns.size()}, {a, depth}, {first, 1, depth}, c);
  }

 private:
  const RecurrentSettings& settings_;
  Tensor w_;
  Tensor r_;
};

class Recurrent final : public Operator {
 public:
  explicit Recurrent(const Node& node) : settings_(node) {
    if (node.attributes.has("hidden_size")) {
      hidden_ = node.attributes.integer("hidden_size");
    }
  }

  void infer(InferContext& node) const override {
    check_elements(node);
    const Dims x = node.input(kX).shape ? node.shape(kX, 3) : unknown_dims(3);
    const Dim hidden = hidden_ ? *hidden_ : node.shape(kR, 3)[settings_.is_quantized ? 1 : 2];
    const Dim directions = settings_.directions();
    const Dims state = {directions, x[1], hidden};
    node.output(0).shape = Dims{x[0], directions, x[1], hidden};
    node.output(1).shape = state;
    node.output(2).shape = state;

    const auto expect = [&](size_t index, std::string_view name, const Dims& shape) {
      if (node.has_input(index) && node.input(index).shape) {
        require(compatible(node.shape(index), shape), "{} should have shape {}, but has {}", name,
                shape, node.shape(index));
      }
    };
    const Dim width = settings_.gates() * hidden;
    const auto weights = [&](const Dim& depth) {
      return settings_.is_quantized ? Dims{directions, depth, width}
                                    : Dims{directions, width, depth};
    };
    expect(kW, "W", weights(x[2]));
    expect(kR, "R", weights(hidden));
    expect(kBias, "B", {directions, 2 * width});
    expect(kLengths, "sequence_lens", {x[1]});
    expect(kInitialState, "initial_h", state);
    expect(kInitialCell, "initial_c", state);
    expect(kPeepholes, "P", {directions, 3 * hidden});
    for (size_t index = kWScale; settings_.is_quantized && index <= kRZero; ++index) {
      expect(index, "a scale or a zero point",
             node.shape(index).size() == 2 ? Dims{directions, width} : Dims{directions});
    }
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(kX).element(), [&]<typename T>() { run_as<T>(node); });
  }

  double flops(const InferContext& node) const override {
    const auto size = [](const Dim& dim) { return static_cast<double>(dim.value()); };
    return 2 * size(node.shape(kX)[0] * node.shape(kX)[1]) *
           size(product(node.shape(kW)) + product(node.shape(kR)));
  }

 private:
  void check_elements(const InferContext& node) const {
    const ElementSet like_x = {node.input(kX).element};
    for (const size_t index : {kBias, kInitialState, kInitialCell, kPeepholes, kWScale, kRScale}) {
      node.require_element(index, like_x);
    }
    node.require_element(kLengths, {ElementType::kInt32});
    for (const auto& [weights, zero] : {std::pair(kW, kWZero), std::pair(kR, kRZero)}) {
      node.require_element(weights, settings_.is_quantized ? kBytes : like_x);
      node.require_element(zero, {node.input(weights).element});
    }
  }

  template <typename T>
  void run_as(RunContext& node) const {
    const auto weights = [&](size_t index, size_t scale) {
      return settings_.is_quantized
                 ? dequantized_weights(node.input(index), node.input(scale), node.input(scale + 1))
                 : node.input(index);
    };
    const auto input = [&](size_t index) {
      return node.has_input(index) ? node.input(index).data<T>() : nullptr;
    };
    const auto output = [&](size_t index) {
      return node.has_output(index) ? node.output(index).data<T>() : nullptr;
    };
    const Tensor r = weights(kR, kRScale);
    const Shape& x = node.input(kX).shape();
    const RecurrentSizes sizes = {x[0], x[1], x[2], r.shape()[2]};
    const int32_t* lengths =
        node.has_input(kLengths) ? node.input(kLengths).data<int32_t>() : nullptr;
    const Tensor scratch(kElementTypeOf<T>, {recurrence_scratch(settings_, sizes)});
    run_recurrence<T>(node.team(), settings_, sizes,
                      {input(kX), input(kBias), lengths, input(kInitialState), input(kInitialCell),
                       input(kPeepholes), output(0), output(1), output(2)},
                      PortableArithmetic<T>(settings_, weights(kW, kWScale), r), scratch.data<T>());
  }

  RecurrentSettings settings_;
  std::optional<int64_t> hidden_;
};

/// Leaves the kernel only the layout that has time first.
Values lower_layout(Builder& builder, const Node& node) {
  const int64_t layout = node.attributes.integer("layout", 0);
  if (layout == 0) {
    return {};
  }
  require(layout == 1, "layout should be 0 or 1, but is {}", layout);
  const auto transposed = [&](Value* value, std::vector<int64_t> order) {
    return builder.add("Transpose", {value}, {{"perm", std::move(order)}});
  };
  Values inputs = node.inputs();
  for (const size_t index : {kX, kInitialState, kInitialCell}) {
    if (node.input(index) != nullptr) {
      inputs[index] = transposed(inputs[index], {1, 0, 2});
    }
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("layout");
  Values results = builder.add(node.op, inputs, attributes, node.outputs().size());
  for (size_t index = 0; index < results.size(); ++index) {
    results[index] = index == 0 ? transposed(results[index], {2, 0, 1, 3})
                                : transposed(results[index], {1, 0, 2});
  }
  return results;
}

}  // namespace

OperatorTable recurrent_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "RNN",
       .create = make<Recurrent>,
       .lower = lower_layout,
       .inputs = {3, 6},
       .most_outputs = 2},
      {.name = "GRU",
       .create = make<Recurrent>,
       .lower = lower_layout,
       .inputs = {3, 6},
       .most_outputs = 2},
      {.name = "LSTM",
       .create = make<Recurrent>,
       .lower = lower_layout,
       .inputs = {3, 8},
       .most_outputs = 3},
      {.name = "com.microsoft.DynamicQuantizeLSTM",
       .create = make<Recurrent>,
       .inputs = {3, 12},
       .most_outputs = 3,
       .elements = kFloat32Only},
  });
  return kTable;
}

}  // namespace ferrule
