// Operators that change the element type.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/ascii.h"
#include "ops/builder.h"
#include "ops/elementwise/convert.h"
#include "ops/elementwise/map.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

/// The type through which elements of `type` pass to and from text.
ElementType text_carrier(ElementType type) {
  if (type == ElementType::kFloat64 || type == ElementType::kUint64) {
    return type;
  }
  return (kFloats | kNarrowFloats).has(type) ? ElementType::kFloat32 : ElementType::kInt64;
}

constexpr ElementSet kTextCarriers =
    kFloats | ElementSet{ElementType::kInt64, ElementType::kUint64};

/// The shortest text that reads back as the same number.
template <typename T>
std::string spell(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      return std::isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF";
    }
  }
  return text("{}", value);
}

/// Drops white space at both ends, and a plus sign, none of which std::from_chars takes.
std::string_view bare_number(std::string_view word) {
  word = trimmed(word);
  return word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word;
}

template <typename T>
std::errc read_whole(std::string_view word, T& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

/// Infinity or zero, for a decimal number that is beyond the range of a double.
double out_of_range(std::string_view word) {
  const std::string_view digits = word.substr(0, word.find_first_of("eE"));
  const size_t point = std::min(digits.find('.'), digits.size());
  double exponent = 0;
  if (digits.size() < word.size()) {
    const std::string_view power = bare_number(word.substr(digits.size() + 1));
    if (read_whole(power, exponent) != std::errc()) {
      exponent = power.starts_with('-') ? kLowest<double> : kHighest<double>;
    }
  }
  exponent += static_cast<double>(point) - static_cast<double>(digits.find_first_of("123456789"));
  return std::copysign(exponent > 0 ? kHighest<double> : 0, word.starts_with('-') ? -1 : 1);
}

template <typename T>
T parse(std::string_view original) {
  const std::string_view word = bare_number(original);
  if (T value{}; read_whole(word, value) == std::errc()) {
    return value;
  }
  double value = 0;
  const std::errc error = read_whole(word, value);
  require(error != std::errc::invalid_argument, "cannot read \"{}\" as a number", original);
  return converted<T>(error == std::errc() ? value : out_of_range(word));
}

class Cast final : public Operator {
 public:
  explicit Cast(const Attributes& attributes)
      : to_(element_type_numbered(attributes.integer("to"))),
        options_{attributes.flag("saturate", true),
                 attributes.choice<PowerRounding>("round_mode", {"up", "down", "nearest"})} {
    if (!(kConvertible | kStrings).has(to_)) {
      refuse("cannot cast to {}", to_);
    }
  }

  void infer(InferContext& node) const override {
    node.output(0).element = to_;
    infer_broadcast(node, to_ == ElementType::kBool ? contents::is_not_zero : contents::same);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    if (input.element() == ElementType::kString && to_ == ElementType::kString) {
      std::ranges::copy(input.elements<StringElement>(), node.output(0).data<StringElement>());
    } else if (input.element() == ElementType::kString) {
      read_text(input, node.output(0));
    } else if (to_ == ElementType::kString) {
      write_text(node);
    } else {
      for_each_stretch(node.team(), node.output(0), {&input}, kCheap, [&](const Stretch& stretch) {
        convert(input.element(), stretch.inputs[0], to_, stretch.output, stretch.length, options_);
      });
    }
  }

 private:
  void read_text(const Tensor& input, const Tensor& output) const {
    const bool through_double = to_ == ElementType::kBool || kNarrowFloats.has(to_);
    const Tensor numbers(through_double ? ElementType::kFloat64 : text_carrier(to_), input.shape());
    dispatch<kTextCarriers>(numbers.element(), [&]<typename T>() {
      std::ranges::transform(input.elements<StringElement>(), numbers.data<T>(),
                             [](StringElement word) { return parse<T>(word.view()); });
    });
    convert(numbers.element(), numbers.raw(), to_, output.raw(), output.size(), options_);
  }

  static void write_text(RunContext& node) {
    const Tensor numbers = convert(node.input(0), text_carrier(node.input(0).element()));
    dispatch<kTextCarriers>(numbers.element(), [&]<typename T>() {
      std::ranges::transform(numbers.elements<T>(), node.output(0).data<StringElement>(),
                             [&](T value) { return node.keep(spell(value)); });
    });
  }

  ElementType to_;
  ConvertOptions options_;
};

/// A cast to the same type does nothing, except that it may saturate an 8-bit infinity.
Values lower_cast(Builder& /*builder*/, const Node& node) {
  const Type& input = node.input(0)->type;
  if (!input.is_tensor() || input.element == ElementType::kFloat8E5M2 ||
      node.attributes.integer("to") != static_cast<int64_t>(input.element)) {
    return {};
  }
  node.attributes.ignore({"saturate", "round_mode"});
  return {node.input(0)};
}

Values lower_cast_like(Builder& builder, const Node& node) {
  Attributes attributes = node.attributes.passed_on();
  attributes.set("to", static_cast<int64_t>(node.input(1)->type.element));
  return {builder.add("Cast", {node.input(0)}, std::move(attributes))};
}

class BitCast final : public Operator {
 public:
  explicit BitCast(const Attributes& attributes)
      : to_(element_type_numbered(attributes.integer("to"))) {}

  void infer(InferContext& node) const override {
    node.output(0).element = to_;
    const ElementType from = node.input(0).element;
    if (to_ == ElementType::kString || element_info(from).bits != element_info(to_).bits) {
      fail(ErrorCode::kInvalidGraph, "cannot reinterpret {} as {}, which has another width", from,
           to_);
    }
    infer_broadcast(node);
  }

  void run(RunContext& node) const override {
    if (to_ == ElementType::kBool) {  // A bool holds 0 or 1 and nothing else.
      map_inputs<uint8_t>(node, kCheap, [](uint8_t byte) { return byte != 0; });
    } else {
      std::memmove(node.output(0).raw(), node.input(0).raw(), node.input(0).bytes());
    }
  }

 private:
  ElementType to_;
};

}  // namespace

OperatorTable cast_operators() {
  constexpr ElementSet kComplex = {ElementType::kComplex64, ElementType::kComplex128};
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Cast",
       .create = make<Cast>,
       .lower = lower_cast,
       .elements = kConvertible | kStrings,
       .traits = kElementwise},
      {.name = "CastLike",
       .lower = lower_cast_like,
       .inputs = {2, 2},
       .elements = kConvertible | kStrings},
      {.name = "BitCast",
       .create = make<BitCast>,
       .elements = kConvertible | kComplex,
       .traits = kElementwise},
  });
  return kTable;
}

}  // namespace ferrule
