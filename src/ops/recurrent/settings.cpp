#include "ops/recurrent/settings.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/ascii.h"
#include "base/error.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

using Cell = RecurrentSettings::Cell;

/// An activation, with the defaults of the parameters that it takes.
struct NamedFunction {
  std::string_view name;
  GateFunction::Kind kind;
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"sigmoid", GateFunction::kSigmoid},
    {"tanh", GateFunction::kTanh},
    {"relu", GateFunction::kRelu},
    {"affine", GateFunction::kAffine, 1.0F, 0.0F},
    {"leakyrelu", GateFunction::kLeakyRelu, 0.01F},
    {"thresholdedrelu", GateFunction::kThresholdedRelu, 1.0F},
    {"scaledtanh", GateFunction::kScaledTanh, 1.0F, 1.0F},
    {"hardsigmoid", GateFunction::kHardSigmoid, 0.2F, 0.5F},
    {"elu", GateFunction::kElu, 1.0F},
    {"softsign", GateFunction::kSoftsign},
    {"softplus", GateFunction::kSoftplus},
});

/// Exporters differ in letter case.
const NamedFunction& function_named(const std::string& name) {
  for (const NamedFunction& function : kFunctions) {
    if (equal_ignoring_case(name, function.name)) {
      return function;
    }
  }
  refuse("activation \"{}\" is not implemented", name);
}

/// Only a function that has a parameter uses up a value of the list.
float next_parameter(std::span<const float>& given, std::optional<float> fallback) {
  if (!fallback || given.empty()) {
    return fallback.value_or(0);
  }
  const float value = given.front();
  given = given.subspan(1);
  return value;
}

std::vector<std::string> default_functions(Cell cell) {
  switch (cell) {
    case Cell::kSimple: return {"Tanh"};
    case Cell::kGru: return {"Sigmoid", "Tanh"};
    default: return {"Sigmoid", "Tanh", "Tanh"};
  }
}

}  // namespace

template <typename T>
void GateFunction::apply(T* values, int64_t count) const {
  const auto map = [&](auto function) { std::transform(values, values + count, values, function); };
  const T a = alpha;
  const T b = beta;
  switch (kind) {
    case kSigmoid: return map([](T x) { return 1 / (1 + std::exp(-x)); });
    case kTanh: return map([](T x) { return std::tanh(x); });
    case kRelu: return map([](T x) { return x < 0 ? 0 : x; });
    case kAffine: return map([=](T x) { return a * x + b; });
    case kLeakyRelu: return map([=](T x) { return x < 0 ? a * x : x; });
    case kThresholdedRelu: return map([=](T x) { return x < a ? 0 : x; });
    case kScaledTanh: return map([=](T x) { return a * std::tanh(b * x); });
    case kHardSigmoid: return map([=](T x) { return clipped<T>(a * x + b, 0, 1); });
    case kElu: return map([=](T x) { return x < 0 ? a * std::expm1(x) : x; });
    case kSoftsign: return map([](T x) { return x / (1 + std::abs(x)); });
    case kSoftplus:
      return map([](T x) { return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); });
  }
}

template void GateFunction::apply(float*, int64_t) const;
template void GateFunction::apply(double*, int64_t) const;

RecurrentSettings::RecurrentSettings(const Node& node)
    : cell(node.op == "RNN"   ? Cell::kSimple
           : node.op == "GRU" ? Cell::kGru
                              : Cell::kLstm),
      direction(
          node.attributes.choice<Direction>("direction", {"forward", "reverse", "bidirectional"})),
      clip(node.attributes.real("clip", kHighest<float>)),
      couples_gates(cell == Cell::kLstm && node.attributes.flag("input_forget")),
      resets_before_product(cell == Cell::kGru && !node.attributes.flag("linear_before_reset")),
      is_quantized(node.op == "com.microsoft.DynamicQuantizeLSTM") {
  require(clip > 0, "clip should be positive, but is {}", clip);
  const std::vector<std::string> defaults = default_functions(cell);
  const std::span<const std::string> names = node.attributes.strings("activations");
  const size_t needed = defaults.size() * directions();
  // The standard's own default for RNN has two entries, whatever the direction.
  require(names.empty() || names.size() == needed || (cell == Cell::kSimple && names.size() == 2),
          "there should be {} activations, but there are {}", needed, names.size());
  std::span<const float> alphas = node.attributes.reals("activation_alpha");
  std::span<const float> betas = node.attributes.reals("activation_beta");
  for (size_t index = 0; index < needed; ++index) {
    const size_t role = index % defaults.size();
    const NamedFunction& named = function_named(names.empty() ? defaults[role] : names[index]);
    functions[index / defaults.size()][role] = {named.kind, next_parameter(alphas, named.alpha),
                                                next_parameter(betas, named.beta)};
  }
}

}  // namespace ferrule
