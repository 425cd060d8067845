#pragma once

// What element-wise operators share: the loop over broadcast inputs, and the shape rule.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "ops/elementwise/contents.h"
#include "ops/operator.h"

namespace ferrule {

/// The cost of an element for `Team::for_range`: a few instructions, or a call to libm.
inline constexpr int64_t kCheap = 1;
inline constexpr int64_t kCostly = 32;

/// Consecutive elements of an output, and as many consecutive elements for each input.
struct Stretch {
  void* output;
  std::array<const void*, 3> inputs;
  int64_t length;
};

/// Calls `body` on stretches that cover `output`, in parallel. An input that is broadcast along a
/// stretch is repeated in a small buffer, so an operator needs just one dense loop for each type.
void for_each_stretch(Team& team, const Tensor& output, std::initializer_list<const Tensor*> inputs,
                      int64_t cost, FunctionRef<void(const Stretch&)> body);

namespace detail {

// The function is a copy, so that the compiler knows that no store changes its parameters.
template <typename Out, typename... In, typename Function, size_t... kInput>
void map_stretch(Stretch stretch, Function function, std::index_sequence<kInput...> /*inputs*/) {
  for (int64_t index = 0; index < stretch.length; ++index) {
    static_cast<Out*>(stretch.output)[index] =
        static_cast<Out>(function(static_cast<const In*>(stretch.inputs[kInput])[index]...));
  }
}

}  // namespace detail

/// Sets each element of the node's output to `function` of those of `inputs`. The memory is taken
/// as `Out` and `In...`, which need only be as wide as the elements.
template <typename Out, typename... In, typename Function>
void map_elements(RunContext& node, std::initializer_list<const Tensor*> inputs, int64_t cost,
                  Function function) {
  for_each_stretch(node.team(), node.output(0), inputs, cost, [&](const Stretch& stretch) {
    detail::map_stretch<Out, In...>(stretch, function, std::index_sequence_for<In...>());
  });
}

/// As above, for the node's first input or two. A bool is written as the byte that it is.
template <typename T, typename Function>
void map_inputs(RunContext& node, int64_t cost, Function function) {
  if constexpr (std::is_invocable_v<Function, T>) {
    using Result = std::invoke_result_t<Function, T>;
    using Out = std::conditional_t<std::is_same_v<Result, bool>, uint8_t, T>;
    map_elements<Out, T>(node, {&node.input(0)}, cost, function);
  } else {
    using Result = std::invoke_result_t<Function, T, T>;
    using Out = std::conditional_t<std::is_same_v<Result, bool>, uint8_t, T>;
    map_elements<Out, T, T>(node, {&node.input(0), &node.input(1)}, cost, function);
  }
}

/// Gives the output the shape that all the inputs broadcast to, and follows their contents if there
/// is a rule.
void infer_broadcast(InferContext& node, contents::Rule rule = nullptr);

/// How an operator that is one function of its inputs' elements differs from the others.
struct MapOptions {
  ElementSet elements = kFloats;
  int64_t cost = kCheap;
  /// Whether signed and unsigned integers give the same bits, and so can share a loop.
  bool signless = false;
};

inline constexpr MapOptions kSigned = {.elements = kFloats | kSignedIntegers};
inline constexpr MapOptions kOrdered = {.elements = kNumbers};

/// An operator whose inputs have one type. `Function` takes one or two elements and gives another,
/// or a bool. It is made from the attributes if it can be.
template <typename Function, MapOptions kOptions, contents::Rule kRule>
class Map final : public Operator {
  using Sample = std::conditional_t<kOptions.elements.has(ElementType::kFloat32), float, uint8_t>;
  using Unary = std::is_invocable<Function, Sample>;
  using Result = typename std::conditional_t<Unary::value, std::invoke_result<Function, Sample>,
                                             std::invoke_result<Function, Sample, Sample>>::type;

 public:
  static constexpr size_t kInputs = Unary::value ? 1 : 2;

  explicit Map(const Attributes& attributes) : function_(make_function(attributes)) {}

  void infer(InferContext& node) const override {
    if constexpr (std::is_same_v<Result, bool>) {
      node.output(0).element = ElementType::kBool;
    }
    node.require_same_element(0, kInputs);
    infer_broadcast(node, kRule);
  }

  void run(RunContext& node) const override {
    dispatch<kOptions.elements>(node.input(0).element(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, bool>) {
        map_inputs<uint8_t>(node, kOptions.cost, function_);
      } else if constexpr (kOptions.signless && std::is_integral_v<T>) {
        map_inputs<std::make_unsigned_t<T>>(node, kOptions.cost, function_);
      } else {
        map_inputs<T>(node, kOptions.cost, function_);
      }
    });
  }

 private:
  static Function make_function([[maybe_unused]] const Attributes& attributes) {
    if constexpr (std::is_empty_v<Function>) {
      return {};
    } else {
      return Function(attributes);
    }
  }

  Function function_;
};

/// The registry's row for a `Map`.
template <typename Function, MapOptions kOptions = MapOptions{}, contents::Rule kRule = nullptr>
constexpr OperatorSpec map_spec(std::string_view name) {
  using Op = Map<Function, kOptions, kRule>;
  return {.name = name,
          .create = make<Op>,
          .inputs = {Op::kInputs, Op::kInputs},
          .elements = kOptions.elements,
          .traits = kElementwise};
}

/// As above, for a lambda that captures nothing.
template <MapOptions kOptions = MapOptions{}, contents::Rule kRule = nullptr, typename Function>
constexpr OperatorSpec map_spec(std::string_view name, Function /*function*/) {
  return map_spec<Function, kOptions, kRule>(name);
}

inline constexpr MapOptions kLibm = {.cost = kCostly};

}  // namespace ferrule
