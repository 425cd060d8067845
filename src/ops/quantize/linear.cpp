// Linear quantisation: a real number is (code - zero point) * scale.
//
// Eight-bit integers are read and written directly. Every other type passes through a buffer of
// floats, a chunk at a time.

#include <algorithm>
#include <array>

#include "ops/builder.h"
#include "ops/elementwise/convert.h"
#include "ops/operator.h"
#include "ops/quantize/granularity.h"
#include "ops/reduce/folds.h"
#include "support/byte_range.h"
#include "support/integers.h"

namespace ferrule {
namespace {

using enum ElementType;

constexpr ElementSet kReals = {kFloat32, kFloat16, kBfloat16};
constexpr ElementSet kIntegerCodes = kBytes | kNarrowIntegers | ElementSet{kInt16, kUint16};
constexpr ElementSet kCodes =
    kIntegerCodes | ElementSet{kFloat8E4M3FN, kFloat8E4M3FNUZ, kFloat8E5M2, kFloat8E5M2FNUZ,
                               kFloat6E2M3,   kFloat6E3M2,     kFloat4E2M1};

constexpr int64_t kChunk = 2048;

/// The type that an attribute names, or `fallback` for 0.
ElementType element_or(int64_t number, ElementType fallback) {
  return number != 0 ? element_type_numbered(number) : fallback;
}

void require_among(std::string_view what, ElementType element, ElementSet allowed) {
  if (!allowed.has(element)) {
    refuse("{} is {}, but the supported types are {}", what, element, allowed);
  }
}

/// Calls `body(first, count)` on chunks that cover `size` elements, in parallel.
void for_each_chunk(Team& team, int64_t size, FunctionRef<void(int64_t, int64_t)> body) {
  team.for_range(size, 1, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += kChunk) {
      body(first, std::min(kChunk, end - first));
    }
  });
}

std::byte* element_at(const Tensor& tensor, int64_t index) {
  return tensor.raw() + index * element_size(tensor.element());
}

/// Rounds floats, in place, to those that a 16-bit format has.
template <typename Real>
void round_to(ElementType precision, std::span<Real> values) {
  if (kNarrowFloats.has(precision)) {
    const FloatFormat format = precision == kFloat16 ? kFloat16Format : kBfloat16Format;
    for (Real& value : values) {
      value = format.decode(format.encode(static_cast<float>(value)));
    }
  }
}

/// The scales and zero points as `Real`, and the elements that they belong to.
template <typename Real>
class Parameters {
 public:
  Parameters(Real scale, Real zero) : scales_{scale}, zeros_{zero} {}

  Parameters(const RunContext& node, const Granularity& granularity,
             ElementType precision = kElementTypeOf<Real>)
      : map_(granularity.map(node.input(0), node.input(1))),
        scales_(node.input(1).size()),
        zeros_(node.input(1).size()) {
    read(node.input(1), scales_.data());
    round_to<Real>(precision, {scales_.data(), scales_.size()});
    if (node.has_input(2)) {
      read(node.input(2), zeros_.data());
    }
  }

  /// Sets `y[i]` to `function(x[i], scale, zero)` for the `count` elements from `first` on.
  template <typename In, typename Out, typename Function>
  void apply(int64_t first, int64_t count, const In* x, Out* y, Function function) const {
    map_.for_each_run(first, first + count, [&](const ScaleMap::Run& run) {
      apply_to_run(run, x + (run.first - first), y + (run.first - first), function);
    });
  }

 private:
  static void read(const Tensor& tensor, Real* values) {
    convert(tensor.element(), tensor.raw(), kElementTypeOf<Real>, values, tensor.size());
  }

  template <typename In, typename Out, typename Function>
  void apply_to_run(ScaleMap::Run run, const In* x, Out* y, Function function) const {
    const Real* scales = scales_.data() + run.scale;
    const Real* zeros = zeros_.data() + run.scale;
    if (run.consecutive) {
      for (int64_t index = 0; index < run.length; ++index) {
        y[index] = static_cast<Out>(function(x[index], scales[index], zeros[index]));
      }
    } else {
      std::transform(x, x + run.length, y, [function, scale = *scales, zero = *zeros](In value) {
        return static_cast<Out>(function(value, scale, zero));
      });
    }
  }

  ScaleMap map_;
  SmallVector<Real, 512> scales_;
  SmallVector<Real, 512> zeros_;
};

/// Makes the code of a quotient, for an integer type of at most 16 bits. NaN gets the lowest.
template <typename Real>
class Saturator {
 public:
  explicit Saturator(ElementType type) : low_(range_of(type).low), high_(range_of(type).high) {}

  int32_t operator()(Real quotient, Real zero) const {
    // A sum this large has no bits for a fraction. What it garbles is out of range anyway.
    constexpr Real kRounder = Real(1.5) / std::numeric_limits<Real>::epsilon();
    const Real code = (quotient + kRounder) - (kRounder - zero);
    return static_cast<int32_t>(std::min(high_, std::max(low_, code)));
  }

 private:
  Real low_;
  Real high_;
};

void quantize_to_bytes(Team& team, const Tensor& x, const Parameters<float>& parameters,
                       const Tensor& y) {
  const Saturator<float> saturate(y.element());
  team.for_range(x.size(), 1, [&](int64_t begin, int64_t end) {
    parameters.apply(
        begin, end - begin, x.raw<float>() + begin, y.raw<uint8_t>() + begin,
        [saturate](float value, float scale, float zero) { return saturate(value / scale, zero); });
  });
}

class QuantizeLinear final : public Operator {
 public:
  explicit QuantizeLinear(const Attributes& attributes)
      : granularity_(attributes),
        output_(element_or(attributes.integer("output_dtype", 0), kUndefined)),
        precision_(element_or(attributes.integer("precision", 0), kUndefined)),
        saturate_(attributes.flag("saturate", true)) {
    if (precision_ != kUndefined) {
      require_among("the precision", precision_, kReals | kFloats);
    }
  }

  void infer(InferContext& node) const override {
    const ElementType fallback = node.has_input(2) ? node.input(2).element : kUint8;
    node.output(0) = {output_ != kUndefined ? output_ : fallback, node.input(0).shape};
    require_among("the output's type", node.output(0).element, kCodes);
    require_among("the scale's type", node.input(1).element,
                  kReals | ElementSet{kInt32, kFloat8E8M0});
    if (node.has_input(2) && fallback != node.output(0).element) {
      fail(ErrorCode::kInvalidGraph, "output_dtype is {}, but the zero point is {}", output_,
           fallback);
    }
    granularity_.check(node);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    const ElementType precision = precision_for(node.input(1).element());
    if (precision == kFloat64) {
      quantize<double>(node, precision);
    } else if (precision == kFloat32 && x.element() == kFloat32 &&
               kBytes.has(node.output(0).element())) {
      quantize_to_bytes(node.team(), x, {node, granularity_}, node.output(0));
    } else {
      quantize<float>(node, precision);
    }
  }

 private:
  /// The type of the division.
  ElementType precision_for(ElementType scale) const {
    if (precision_ != kUndefined) {
      return precision_;
    }
    return kReals.has(scale) ? scale : scale == kInt32 ? kFloat64 : kFloat32;
  }

  template <typename Real>
  void quantize(RunContext& node, ElementType precision) const {
    const Tensor& x = node.input(0);
    const Tensor& y = node.output(0);
    const Parameters<Real> parameters(node, granularity_, precision);
    for_each_chunk(node.team(), x.size(), [&](int64_t first, int64_t count) {
      std::array<Real, kChunk> buffer;
      Real* values = buffer.data();
      const auto update = [&](auto function) {
        parameters.apply(first, count, values, values, function);
      };
      convert(x.element(), element_at(x, first), kElementTypeOf<Real>, values, count);
      round_to(precision, std::span(values, count));
      update([](Real value, Real scale, Real /*zero*/) { return value / scale; });
      round_to(precision, std::span(values, count));
      if (kIntegerCodes.has(y.element())) {
        const Saturator<Real> saturate(y.element());
        update([saturate](Real value, Real /*scale*/, Real zero) { return saturate(value, zero); });
      } else {
        // Adding +0 would turn -0 into +0.
        update([](Real value, Real /*scale*/, Real zero) { return value - (0 - zero); });
      }
      convert(kElementTypeOf<Real>, values, y.element(), element_at(y, first), count,
              {.saturate = saturate_});
    });
  }

  Granularity granularity_;
  ElementType output_;
  ElementType precision_;
  bool saturate_;
};

class DequantizeLinear final : public Operator {
 public:
  explicit DequantizeLinear(const Attributes& attributes)
      : granularity_(attributes), output_(attributes.integer("output_dtype", 0)) {}

  void infer(InferContext& node) const override {
    node.output(0) = {element_or(output_, node.input(1).element), node.input(0).shape};
    require_among("the scale's type", node.input(1).element, kReals | ElementSet{kFloat8E8M0});
    require_among("the output's type", node.output(0).element, kReals);
    if (node.has_input(2) && node.input(2).element != node.input(0).element) {
      fail(ErrorCode::kInvalidGraph, "the input is {}, but its zero point is {}",
           node.input(0).element, node.input(2).element);
    }
    granularity_.check(node);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    const Tensor& y = node.output(0);
    const Parameters<float> parameters(node, granularity_);
    const auto real = [](float code, float scale, float zero) { return (code - zero) * scale; };
    for_each_chunk(node.team(), x.size(), [&](int64_t first, int64_t count) {
      std::array<float, kChunk> buffer;
      float* values = y.element() == kFloat32 ? y.raw<float>() + first : buffer.data();
      if (x.element() == kUint8) {
        parameters.apply(first, count, x.raw<uint8_t>() + first, values, real);
      } else if (x.element() == kInt8) {
        parameters.apply(first, count, x.raw<int8_t>() + first, values, real);
      } else {
        convert(x.element(), element_at(x, first), kFloat32, values, count);
        parameters.apply(first, count, values, values, real);
      }
      if (y.element() != kFloat32) {
        convert(kFloat32, values, y.element(), element_at(y, first), count);
      }
    });
  }

 private:
  Granularity granularity_;
  int64_t output_;
};

/// Maps the range of the elements, stretched to hold zero, onto uint8. If all are zero the scale is
/// 1, and if one is NaN so is the scale.
class DynamicQuantizeLinear final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.output(0) = {kUint8, node.input(0).shape};
    node.output(1) = {kFloat32, Dims()};
    node.output(2) = {kUint8, Dims()};
  }

  void run(RunContext& node) const override {
    const auto [low, high] = extremes(node.team(), node.input(0).elements<float>());
    const float scale = covering_scale(low, high);
    const int32_t zero = Saturator<float>(kUint8)(-low / scale, 0);
    if (node.has_output(0)) {
      quantize_to_bytes(node.team(), node.input(0), {scale, static_cast<float>(zero)},
                        node.output(0));
    }
    if (node.has_output(1)) {
      *node.output(1).data<float>() = scale;
    }
    if (node.has_output(2)) {
      *node.output(2).data<uint8_t>() = zero;
    }
  }

 private:
  static std::pair<float, float> extremes(Team& team, std::span<const float> x) {
    using Min = folds::Min<float>;
    using Max = folds::Max<float>;
    constexpr int64_t kMostParts = 64;
    const int64_t part_size = std::max(2 * kChunk, ceil_div(std::ssize(x), kMostParts));
    const int64_t parts = ceil_div(std::ssize(x), part_size);
    std::array<float, kMostParts> lows{};
    std::array<float, kMostParts> highs{};
    team.for_range(parts, part_size, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t count = std::min(part_size, std::ssize(x) - part * part_size);
        lows[part] = folds::fold_run<Min>(0, &x[part * part_size], count);
        highs[part] = folds::fold_run<Max>(0, &x[part * part_size], count);
      }
    });
    return {folds::fold_run<Min>(0, lows.data(), parts),
            folds::fold_run<Max>(0, highs.data(), parts)};
  }
};

Values lower_to_standard(Builder& builder, const Node& node) {
  const std::string op = node.op.substr(node.op.rfind('.') + 1);
  return {builder.add(op, node.inputs(), node.attributes.passed_on())};
}

}  // namespace

OperatorTable linear_quantization_operators() {
  constexpr ElementSet kInputs = kReals | ElementSet{kInt32};
  constexpr ElementSet kQuantized = kCodes | ElementSet{kInt32};
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "QuantizeLinear",
       .create = make<QuantizeLinear>,
       .inputs = {2, 3},
       .elements = kInputs},
      {.name = "DequantizeLinear",
       .create = make<DequantizeLinear>,
       .inputs = {2, 3},
       .elements = kQuantized},
      {.name = "DynamicQuantizeLinear",
       .create = make<DynamicQuantizeLinear>,
       .most_outputs = 3,
       .elements = kFloat32Only},
      {.name = "com.microsoft.QuantizeLinear",
       .lower = lower_to_standard,
       .inputs = {2, 3},
       .elements = kInputs},
      {.name = "com.microsoft.DequantizeLinear",
       .lower = lower_to_standard,
       .inputs = {2, 3},
       .elements = kQuantized},
  });
  return kTable;
}

}  // namespace ferrule
