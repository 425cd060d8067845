// Operators that make weights for signals and spectra.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/builder.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

ElementType output_element(const Attributes& attributes) {
  return element_type_numbered(attributes.integer("output_datatype", 1));
}

/// The kernels write float32 or float64, and any other type is a cast of that.
Values cast_from_double(Builder& builder, const Node& node) {
  const ElementType element = output_element(node.attributes);
  if (kFloats.has(element)) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.set("output_datatype", static_cast<int64_t>(ElementType::kFloat64));
  return {builder.cast(builder.add(node.op, node.inputs(), std::move(attributes)), element)};
}

/// Before opset 29 the coefficients were fixed, and not at today's defaults.
Values lower_hamming(Builder& builder, const Node& node) {
  if (node.opset >= 29) {
    return cast_from_double(builder, node);
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.set("alpha", 25.0F / 46);
  attributes.set("beta", 21.0F / 46);
  return {builder.add(node.op, node.inputs(), std::move(attributes))};
}

Dim one_size(const InferContext& node, size_t input, std::string_view name) {
  const Dims values = node.integers(input);
  require(values.size() == 1 && (!values[0].is_known() || values[0].value() >= 0),
          "{} should be one integer that is not negative, but is {}", name, values);
  return values[0];
}

/// a - b cos(x) + c cos(2x), over one period.
class CosineWindow final : public Operator {
 public:
  CosineWindow(const Attributes& attributes, double a, double b, double c)
      : element_(output_element(attributes)),
        is_periodic_(attributes.flag("periodic", true)),
        a_(a),
        b_(b),
        c_(c) {}

  void infer(InferContext& node) const override {
    node.output(0) = {element_, unknown_dims(1)};
    node.output(0).shape = Dims{one_size(node, 0, "the size")};
  }

  void run(RunContext& node) const override {
    const int64_t size = node.output(0).size();
    const double step = 2 * std::numbers::pi / static_cast<double>(is_periodic_ ? size : size - 1);
    dispatch<kFloats>(element_, [&]<typename T>() {
      T* window = node.output(0).data<T>();
      node.team().for_range(size, 32, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          const double x = static_cast<double>(index) * step;
          window[index] = static_cast<T>(a_ - b_ * std::cos(x) + c_ * std::cos(2 * x));
        }
      });
    });
  }

 private:
  ElementType element_;
  bool is_periodic_;
  double a_;
  double b_;
  double c_;
};

Operator* make_hann(const Node& node) {
  return new CosineWindow(node.attributes, 0.5, 0.5, 0);
}

Operator* make_hamming(const Node& node) {
  const Attributes& attributes = node.attributes;
  return new CosineWindow(attributes, attributes.real("alpha", 0.54F),
                          attributes.real("beta", 0.46F), 0);
}

Operator* make_blackman(const Node& node) {
  return new CosineWindow(node.attributes, 0.42, 0.5, 0.08);
}

/// Triangular filters whose corners are evenly spaced in mels, and rounded down to whole bins.
class MelWeightMatrix final : public Operator {
 public:
  explicit MelWeightMatrix(const Attributes& attributes) : element_(output_element(attributes)) {}

  void infer(InferContext& node) const override {
    node.output(0) = {element_, unknown_dims(2)};
    node.output(0).shape =
        Dims{floor_div(one_size(node, 1, "dft_length"), 2) + 1, one_size(node, 0, "num_mel_bins")};
  }

  void run(RunContext& node) const override {
    const Tensor& output = node.output(0);
    const int64_t filters = output.shape()[1];
    const std::vector<int64_t> corners = find_corners(node, output.shape()[0], filters + 2);
    dispatch<kFloats>(element_, [&]<typename T>() {
      std::ranges::fill(output.elements<T>(), T{0});
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t peak = corners[filter + 1];
        T* column = output.data<T>() + filter;
        for (int64_t bin = corners[filter]; bin < corners[filter + 2]; ++bin) {
          const int64_t foot = corners[bin < peak ? filter : filter + 2];
          column[bin * filters] = static_cast<T>(std::abs(bin - foot)) / std::abs(peak - foot);
        }
        column[peak * filters] = 1;
      }
    });
  }

 private:
  static std::vector<int64_t> find_corners(const RunContext& node, int64_t bins, int64_t count) {
    const double rate = node.input(2).number();
    const double lowest = node.input(3).number();
    const double highest = node.input(4).number();
    require(rate > 0 && lowest >= 0 && lowest <= highest,
            "cannot make bands from {} to {} Hz at a sample rate of {}", lowest, highest, rate);
    // Mels are proportional to log(1 + f / 700). The standard's steps stop one short of the top.
    const double start = std::log1p(lowest / 700);
    const double step = (std::log1p(highest / 700) - start) / static_cast<double>(count);
    std::vector<int64_t> corners;
    for (int64_t corner = 0; corner < count; ++corner) {
      const double hertz = 700 * std::expm1(start + static_cast<double>(corner) * step);
      const double bin = (node.input(1).number() + 1) * hertz / rate;
      require(bin < static_cast<double>(bins), "{} Hz is too high for a sample rate of {}", highest,
              rate);
      corners.push_back(static_cast<int64_t>(bin));
    }
    return corners;
  }

  ElementType element_;
};

constexpr OperatorSpec window(std::string_view name, Operator* (*create)(const Node&),
                              Values (*lower)(Builder&, const Node&) = cast_from_double) {
  return {.name = name, .create = create, .lower = lower, .elements = kIndices, .sizes_from = {0}};
}

}  // namespace

OperatorTable signal_window_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      window("HannWindow", make_hann),
      window("HammingWindow", make_hamming, lower_hamming),
      window("BlackmanWindow", make_blackman),
      {.name = "MelWeightMatrix",
       .create = make<MelWeightMatrix>,
       .lower = cast_from_double,
       .inputs = {5, 5},
       .elements = kIndices,
       .sizes_from = {0, 1}},
  });
  return kTable;
}

}  // namespace ferrule
