// Operators that look values up in a table.

#include <algorithm>
#include <array>

#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"

namespace ferrule {
namespace {

using namespace ml;

constexpr ElementSet kKeyElements = kFeatureElements | kStrings | ElementSet{ElementType::kInt16};

/// What a value that is no key becomes, given the type of the table's values.
Tensor read_default(const Attributes& attributes, ElementType element) {
  const std::string string = attributes.string("default_string", "_Unused");
  const int64_t integer = attributes.integer("default_int64", -1);
  const float real = attributes.real("default_float", -0.0F);
  if (attributes.has("default_tensor")) {
    const Tensor& tensor = attributes.tensor("default_tensor");
    require(tensor.size() == 1 && tensor.element() == element,
            "attribute \"default_tensor\" should be one {}, but is {} of shape {}", element,
            tensor.element(), tensor.shape());
    return tensor;
  }
  if (element == ElementType::kString) {
    return Tensor::of_strings({&string, 1}, {});
  }
  Tensor fallback;
  dispatch<kNumbers>(element, [&]<typename T>() {
    fallback =
        Tensor::scalar(std::is_integral_v<T> ? static_cast<T>(integer) : static_cast<T>(real));
  });
  return fallback;
}

/// Replaces each element with the value that belongs to it as a key.
class Translation final : public Operator {
 public:
  Translation(const Attributes& attributes, Tensor keys, Tensor values)
      : index_(std::move(keys)),
        values_(std::move(values)),
        default_(read_default(attributes, values_.element())) {
    require(index_.keys().size() == values_.size(), "it has {} keys but {} values",
            index_.keys().size(), values_.size());
  }

  void infer(InferContext& node) const override {
    node.output(0).element = values_.element();
    require(node.input(0).element == index_.keys().element(),
            "the input is {}, but the keys are {}", node.input(0).element, index_.keys().element());
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const std::vector<int64_t> positions = index_.find(node.input(0));
    dispatch_width(values_.element(), [&]<typename T>() {
      std::ranges::transform(positions, node.output(0).raw<T>(), [&](int64_t position) {
        return position < values_.size() ? values_.raw<T>()[position] : *default_.raw<T>();
      });
    });
  }

 private:
  KeyIndex index_;
  Tensor values_;
  Tensor default_;
};

/// Goes from strings to integers or back, whichever the input asks for.
Operator* make_two_way(const Node& node, const Tensor& strings, const Tensor& integers) {
  const bool from_strings = node.input(0)->type.element == ElementType::kString;
  return new Translation(node.attributes, from_strings ? strings : integers,
                         from_strings ? integers : strings);
}

Operator* make_category_mapper(const Node& node) {
  return make_two_way(node, required_list(node.attributes, {"cats_strings"}),
                      required_list(node.attributes, {"cats_int64s"}));
}

Operator* make_label_encoder(const Node& node) {
  const Attributes& attributes = node.attributes;
  if (node.opset < 2) {
    const Tensor classes = required_list(attributes, {"classes_strings"});
    const Tensor positions(ElementType::kInt64, classes.shape());
    std::ranges::generate(positions.elements<int64_t>(),
                          [next = int64_t{0}]() mutable { return next++; });
    return make_two_way(node, classes, positions);
  }
  return new Translation(
      attributes,
      required_list(attributes, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
      required_list(attributes,
                    {"values_strings", "values_int64s", "values_floats", "values_tensor"}));
}

class OneHotEncoder final : public Operator {
 public:
  explicit OneHotEncoder(const Attributes& attributes)
      : categories_(required_list(attributes, {"cats_int64s", "cats_strings"})),
        allows_unknown_(attributes.flag("zeros", true)) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kFloat32;
    const ElementType element = categories_.keys().element();
    require(kStrings.has(node.input(0).element) == kStrings.has(element),
            "the input is {}, but the categories are {}", node.input(0).element, element);
    Dims shape = node.shape(0);
    shape.emplace_back(categories_.keys().size());
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const int64_t width = categories_.keys().size();
    const std::span<float> output = node.output(0).elements<float>();
    std::ranges::fill(output, 0.0F);
    const std::vector<int64_t> positions = categories_.find(node.input(0));
    for (size_t index = 0; index < positions.size(); ++index) {
      if (positions[index] < width) {
        output[index * width + positions[index]] = 1;
      } else if (!allows_unknown_) {
        const Tensor& input = node.input(0);
        fail(ErrorCode::kInvalidArgument, "{} is not a known category",
             kStrings.has(input.element())
                 ? text("\"{}\"", input.data<StringElement>()[index].view())
                 : text("{}", input.numbers()[index]));
      }
    }
  }

 private:
  KeyIndex categories_;
  bool allows_unknown_;
};

/// Gathers along the last axis. A single row comes out as a matrix.
class ArrayFeatureExtractor final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.require_element(1, {ElementType::kInt64});
    Dims shape = node.shape(0);
    require(!shape.empty(), "the input should have at least one axis");
    shape.back() = product(node.shape(1));
    if (shape.size() == 1) {
      shape.insert(shape.begin(), 1);
    }
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const int64_t width = input.shape().back();
    const std::span<const int64_t> indices = node.input(1).elements<int64_t>();
    for (const int64_t index : indices) {
      require(index >= 0 && index < width, "index {} is outside the {} features", index, width);
    }
    dispatch_width(input.element(), [&]<typename T>() {
      T* output = node.output(0).raw<T>();
      for (int64_t start = 0; start < input.size(); start += width) {
        const T* row = input.raw<T>() + start;
        for (const int64_t index : indices) {
          *output++ = row[index];
        }
      }
    });
  }
};

}  // namespace

OperatorTable encoder_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.LabelEncoder", .create = make_label_encoder, .elements = kKeyElements},
      {.name = "ai.onnx.ml.CategoryMapper",
       .create = make_category_mapper,
       .elements = {ElementType::kInt64, ElementType::kString}},
      {.name = "ai.onnx.ml.OneHotEncoder",
       .create = make<OneHotEncoder>,
       .elements = kFeatureElements | kStrings},
      {.name = "ai.onnx.ml.ArrayFeatureExtractor",
       .create = make<ArrayFeatureExtractor>,
       .inputs = {2, 2},
       .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
