// Operators that draw random values.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/operator.h"
#include "ops/random/generator.h"

namespace ferrule {
namespace {

/// In simple operations, for `Team::for_range`.
constexpr int64_t kDrawCost = 16;

/// The attribute `dtype`, or else the type of the input if there is one, or else float32.
ElementType drawn_element(const Node& node) {
  if (node.attributes.has("dtype")) {
    return element_type_numbered(node.attributes.integer("dtype"));
  }
  return node.input(0) != nullptr ? node.input(0)->type.element : ElementType::kFloat32;
}

/// Narrow floats are drawn as float32.
Values draw_wide(Builder& builder, const Node& node) {
  const ElementType element = drawn_element(node);
  if (!kNarrowFloats.has(element)) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.set("dtype", static_cast<int64_t>(ElementType::kFloat32));
  return {builder.cast(builder.add(node.op, node.inputs(), std::move(attributes)), element)};
}

/// Independent floats, in the shape of the input or else of an attribute.
class RandomFloats : public Operator {
 public:
  explicit RandomFloats(const Node& node)
      : element_(drawn_element(node)), source_(node.attributes) {
    require(kFloats.has(element_), "it draws floats, not {}: set attribute \"dtype\"", element_);
    if (node.input(0) == nullptr) {
      require(node.attributes.has("shape"), "attribute \"shape\" is missing");
      shape_ = to_dims(node.attributes.integers("shape"));
    }
  }

  void infer(InferContext& node) const final {
    node.output(0).element = element_;
    node.output(0).shape = node.has_input(0) ? node.shape(0) : shape_;
  }

  void run(RunContext& node) const final {
    const Tensor& output = node.output(0);
    const RandomGenerator generator = source_.next_run();
    node.team().for_range(output.size(), kDrawCost,
                          [&](int64_t begin, int64_t end) { fill(generator, output, begin, end); });
  }

 private:
  virtual void fill(RandomGenerator run, const Tensor& output, int64_t begin,
                    int64_t end) const = 0;

  ElementType element_;
  Dims shape_;
  RandomSource source_;
};

class RandomNormal final : public RandomFloats {
 public:
  explicit RandomNormal(const Node& node)
      : RandomFloats(node),
        mean_(node.attributes.real("mean", 0)),
        deviation_(node.attributes.real("scale", 1)) {}

 private:
  void fill(RandomGenerator run, const Tensor& output, int64_t begin, int64_t end) const override {
    dispatch<kFloats>(output.element(), [&]<typename T>() {
      fill_normal(run, begin, mean_, deviation_, output.elements<T>().subspan(begin, end - begin));
    });
  }

  double mean_;
  double deviation_;
};

class RandomUniform final : public RandomFloats {
 public:
  explicit RandomUniform(const Node& node)
      : RandomFloats(node),
        low_(node.attributes.real("low", 0)),
        high_(node.attributes.real("high", 1)) {}

 private:
  void fill(RandomGenerator run, const Tensor& output, int64_t begin, int64_t end) const override {
    dispatch<kFloats>(output.element(), [&]<typename T>() {
      T* values = output.data<T>();
      for (int64_t index = begin; index < end; ++index) {
        values[index] = static_cast<T>(low_ + (high_ - low_) * run.for_element(index).uniform<T>());
      }
    });
  }

  double low_;
  double high_;
};

Values lower_bernoulli(Builder& builder, const Node& node) {
  // In float32, a chance of 1e-10 would come out as 6e-8.
  Attributes attributes = {{"dtype", static_cast<int64_t>(ElementType::kFloat64)}};
  if (const Attribute* seed = node.attributes.find("seed")) {
    attributes.set("seed", seed->data);
  }
  Value* draws = builder.add("RandomUniformLike", {node.input(0)}, std::move(attributes));
  Value* chances = builder.cast(node.input(0), ElementType::kFloat64);
  return {builder.cast(builder.add("Less", {draws, chances}), drawn_element(node))};
}

/// Draws classes from each row of logits.
class Multinomial final : public Operator {
 public:
  explicit Multinomial(const Attributes& attributes)
      : element_(element_type_numbered(
            attributes.integer("dtype", static_cast<int64_t>(ElementType::kInt32)))),
        samples_(attributes.integer("sample_size", 1)),
        source_(attributes) {
    require(kIndices.has(element_), "it draws int32 or int64, not {}", element_);
  }

  void infer(InferContext& node) const override {
    node.output(0) = {element_, unknown_dims(2)};
    node.output(0).shape = Dims{node.shape(0, 2)[0], samples_};
  }

  void run(RunContext& node) const override {
    const Shape& shape = node.input(0).shape();
    const RandomGenerator run = source_.next_run();
    node.team().for_range(
        shape[0], (shape[1] + samples_) * kDrawCost, [&](int64_t begin, int64_t end) {
          std::vector<double> sums(shape[1]);
          for (int64_t row = begin; row < end; ++row) {
            accumulate_chances(node.input(0), row, sums);
            RandomGenerator generator = run.for_element(row);
            dispatch<kIndices>(element_, [&]<typename T>() {
              Checkpoints checkpoints;
              std::generate_n(node.output(0).data<T>() + row * samples_, samples_, [&] {
                checkpoints.pass();
                const double point = generator.uniform<double>() * sums.back();
                return std::upper_bound(sums.begin(), sums.end() - 1, point) - sums.begin();
              });
            });
          }
        });
  }

 private:
  static void accumulate_chances(const Tensor& logits, int64_t row, std::span<double> sums) {
    dispatch<kFloats>(logits.element(), [&]<typename T>() {
      std::copy_n(logits.data<T>() + row * sums.size(), sums.size(), sums.begin());
    });
    const double largest = sums.empty() ? 0 : std::ranges::max(sums);
    double sum = 0;
    for (double& value : sums) {
      sum += std::exp(value - largest);
      value = sum;
    }
    require(sum > 0, "row {} gives no class a chance, or has a logit that is NaN or infinite", row);
  }

  ElementType element_;
  int64_t samples_;
  RandomSource source_;
};

/// Only a node that may be in training mode gets here.
class Dropout final : public Operator {
 public:
  explicit Dropout(const Attributes& attributes) : source_(attributes) {}

  void infer(InferContext& node) const override {
    node.output(1).element = ElementType::kBool;
    node.require_element(1, kFloats);
    node.require_element(2, kBools);
    node.output(0).shape = node.shape(0);
    node.output(1).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const double given = node.has_input(1) ? node.input(1).number() : 0.5;
    const double ratio = node.input(2).integer() != 0 ? given : 0;
    require(ratio >= 0 && ratio < 1, "the ratio should be at least 0 and below 1, but is {}",
            ratio);
    const RandomGenerator run = source_.next_run();
    bool* mask = node.has_output(1) ? node.output(1).data<bool>() : nullptr;
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      T* y = node.output(0).data<T>();
      const auto scale = static_cast<T>(1 / (1 - ratio));
      node.team().for_range(node.input(0).size(), kDrawCost, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          const bool is_kept = ratio == 0 || run.for_element(index).uniform<double>() >= ratio;
          y[index] = x[index] * scale * static_cast<T>(is_kept);
          if (mask != nullptr) {
            mask[index] = is_kept;
          }
        }
      });
    });
  }

 private:
  RandomSource source_;
};

/// In inference mode nothing is dropped.
Values lower_dropout(Builder& builder, const Node& node) {
  if (const Value* is_training = node.input(2);
      is_training != nullptr && (!is_training->constant || is_training->constant.integer() != 0)) {
    return {};
  }
  node.attributes.ignore({"ratio", "seed", "is_test", "consumed_inputs"});
  Value* input = node.input(0);
  if (node.output(1) == nullptr || !node.output(1)->is_used()) {
    return {input};
  }
  // Before opset 10 the mask had the type of the input.
  Value* kept = node.opset < 10 ? builder.scalar(1, input) : builder.constant(Tensor::scalar(true));
  return {input, builder.add("Expand", {kept, builder.add("Shape", {input})})};
}

template <typename Op>
constexpr OperatorSpec random_floats(std::string_view name, size_t inputs) {
  return {.name = name,
          .create = make<Op>,
          .lower = draw_wide,
          .inputs = {inputs, inputs},
          .elements = kAnyElement,
          .traits = kRandom};
}

}  // namespace

OperatorTable random_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      random_floats<RandomNormal>("RandomNormal", 0),
      random_floats<RandomNormal>("RandomNormalLike", 1),
      random_floats<RandomUniform>("RandomUniform", 0),
      random_floats<RandomUniform>("RandomUniformLike", 1),
      {.name = "Bernoulli", .lower = lower_bernoulli, .traits = kRandom},
      {.name = "Multinomial", .create = make<Multinomial>, .traits = kRandom},
      {.name = "Dropout",
       .create = make<Dropout>,
       .lower = lower_dropout,
       .inputs = {1, 3},
       .most_outputs = 2,
       .traits = kRandom},
  });
  return kTable;
}

}  // namespace ferrule
