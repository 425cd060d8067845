// Fourier transforms. The last axis holds a real number, or a real and an imaginary part.

#include <algorithm>
#include <array>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/operator.h"
#include "ops/signal/fft.h"

namespace ferrule {
namespace {

/// Far above any real signal, and low enough that no size of a plan overflows.
constexpr int64_t kLongestTransform = int64_t{1} << 30;

Dim positive_size(const InferContext& node, size_t input, std::string_view name) {
  const Dims values = node.integers(input);
  require(values.size() == 1, "{} should be one integer, but is {}", name, values);
  require(!values[0].is_known() || values[0].value() > 0, "{} should be positive, but is {}", name,
          values[0]);
  return values[0];
}

void require_transformable(const Dim& length) {
  require(!length.is_known() || (length.value() > 0 && length.value() <= kLongestTransform),
          "cannot take a transform of length {}", length);
}

void require_signal(const Dims& shape) {
  require(shape.size() >= 2 && (compatible(shape.back(), 1) || compatible(shape.back(), 2)),
          "a signal should have shape [...,length,1] or [...,length,2], but has {}", shape);
}

/// Some numbers of a tensor, a fixed distance apart.
struct Line {
  const Tensor& tensor;
  int64_t start;   ///< Counts numbers, whether they are real or complex.
  int64_t stride;  ///< Likewise.

  void read(std::span<Complex> values) const {
    const int64_t parts = tensor.shape().back();
    dispatch<kFloats>(tensor.element(), [&]<typename T>() {
      for (int64_t index = 0; index < std::ssize(values); ++index) {
        const T* number = tensor.data<T>() + (start + index * stride) * parts;
        values[index] = {number[0], parts == 2 ? number[1] : 0};
      }
    });
  }

  void write(std::span<const Complex> values) const {
    const int64_t parts = tensor.shape().back();
    dispatch<kFloats>(tensor.element(), [&]<typename T>() {
      for (int64_t index = 0; index < std::ssize(values); ++index) {
        T* number = tensor.data<T>() + (start + index * stride) * parts;
        number[0] = static_cast<T>(values[index].real);
        if (parts == 2) {
          number[1] = static_cast<T>(values[index].imaginary);
        }
      }
    });
  }
};

using SignalAccess = FunctionRef<void(int64_t signal, std::span<Complex> values)>;

/// Transforms `count` signals in parallel. `load` fills one in, and `store` takes its spectrum.
void transform_all(Team& team, int64_t count, int64_t length, bool is_real, SignalAccess load,
                   SignalAccess store) {
  const Fft fft(length, is_real);
  team.for_range(count, length * 32, [&](int64_t begin, int64_t end) {
    std::vector<Complex> memory = zeroed(length + fft.scratch_size());
    const std::span<Complex> values = std::span(memory).first(length);
    for (int64_t signal = begin; signal < end; ++signal) {
      load(signal, values);
      check_cancelled();
      fft.transform(values, std::span(memory).subspan(length));
      check_cancelled();
      store(signal, values);
    }
  });
}

class Dft final : public Operator {
 public:
  explicit Dft(const Attributes& attributes)
      : is_inverse_(attributes.flag("inverse")), is_onesided_(attributes.flag("onesided")) {}

  void infer(InferContext& node) const override {
    Dims shape = node.shape(0);
    require_signal(shape);
    node.output(0).shape = unknown_dims(shape.size());
    if (is_onesided_) {
      require(compatible(shape.back(), is_inverse_ ? 2 : 1), "a one-sided {} needs {} input",
              is_inverse_ ? "inverse" : "transform", is_inverse_ ? "complex" : "real");
    }
    const Shape given_axis = node.has_input(2) ? node.known_integers(2) : Shape{-2};
    require(given_axis.size() == 1, "the axis should be one integer, but is {}", given_axis);
    const size_t axis = resolve_axis(given_axis[0], shape.size());
    require(axis + 1 < shape.size(), "the last axis holds the parts of a number, and is no signal");

    const Dim whole = gives_real() ? (shape[axis] - 1) * 2 : shape[axis];
    const Dim length = node.has_input(1) ? positive_size(node, 1, "dft_length") : whole;
    require_transformable(length);
    shape[axis] = is_onesided_ && !is_inverse_ ? floor_div(length, 2) + 1 : length;
    shape.back() = gives_real() ? 1 : 2;
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const Tensor& output = node.output(0);
    const size_t axis =
        resolve_axis(node.has_input(2) ? node.input(2).integer() : -2, input.rank());
    const AxisSplit split = split_at(output.shape().range(0, output.rank() - 1), axis);
    const int64_t given = input.shape()[axis];
    const int64_t length =
        node.has_input(1) ? node.input(1).integer() : (gives_real() ? split.length : given);
    const auto line = [&](const Tensor& tensor, int64_t signal) {
      const int64_t outer = signal / split.inner * tensor.shape()[axis];
      return Line{tensor, outer * split.inner + signal % split.inner, split.inner};
    };

    const auto load = [&](int64_t signal, std::span<Complex> values) {
      const int64_t used = std::min(given, gives_real() ? length / 2 + 1 : length);
      line(input, signal).read(values.first(used));
      std::fill(values.begin() + used, values.end(), Complex());
      for (int64_t k = 1; gives_real() && 2 * k < length; ++k) {
        values[length - k] = values[k].conjugate();
      }
    };
    const auto store = [&](int64_t signal, std::span<Complex> values) {
      if (is_inverse_) {
        // The inverse is the forward transform, read backwards from the end and scaled.
        std::reverse(values.begin() + 1, values.end());
        const double scale = 1 / static_cast<double>(length);
        std::ranges::transform(values, values.begin(), [&](Complex z) { return z * scale; });
      }
      line(output, signal).write(values.first(split.length));
    };
    transform_all(node.team(), split.outer * split.inner, length, input.shape().back() == 1, load,
                  store);
  }

 private:
  bool gives_real() const { return is_inverse_ && is_onesided_; }

  bool is_inverse_;
  bool is_onesided_;
};

/// Before opset 20 the axis was an attribute, and 1 by default.
Values lower_dft(Builder& builder, const Node& node) {
  if (node.opset >= 20) {
    return {};
  }
  Value* axis = builder.integer(node.attributes.integer("axis", 1));
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("axis");
  return {builder.add("DFT", {node.input(0), node.input(1), axis}, std::move(attributes))};
}

class Stft final : public Operator {
 public:
  explicit Stft(const Attributes& attributes) : is_onesided_(attributes.flag("onesided", true)) {}

  void infer(InferContext& node) const override {
    node.output(0).shape = unknown_dims(4);
    node.require_element(kWindow, kFloats);
    // PyTorch's exporters leave out the last axis of a real signal.
    Dims signal = node.shape(0);
    if (signal.size() == 2) {
      signal.emplace_back(1);
    }
    require(signal.size() == 3, "the signal should have rank 3, but has shape {}", signal);
    require_signal(signal);
    require(!is_onesided_ || compatible(signal[2], 1), "a one-sided transform needs real input");

    Dim length = node.has_input(kWindow) ? node.shape(kWindow, 1)[0] : signal[1];
    if (node.has_input(kLength)) {
      const Dim given = positive_size(node, kLength, "frame_length");
      require(!node.has_input(kWindow) || compatible(given, length),
              "frame_length is {}, but the window has length {}", given, length);
      length = given;
    }
    require_transformable(length);
    const Dim spare = signal[1] - length;
    require(!spare.is_known() || spare.value() >= 0,
            "the signal has {} samples, fewer than the {} of a frame", signal[1], length);
    const Dim frames = floor_div(spare, positive_size(node, kStep, "frame_step")) + 1;
    node.output(0).shape =
        Dims{signal[0], frames, is_onesided_ ? floor_div(length, 2) + 1 : length, 2};
  }

  void run(RunContext& node) const override {
    const Shape& given = node.input(0).shape();
    const int64_t samples = given[1];
    const Tensor signal =
        node.input(0).reshaped({given[0], samples, given.size() == 2 ? 1 : given[2]});
    const std::vector<double> window =
        node.has_input(kWindow) ? node.input(kWindow).numbers() : std::vector<double>();
    const int64_t length = node.has_input(kLength)
                               ? node.input(kLength).integer()
                               : (window.empty() ? samples : std::ssize(window));
    const int64_t step = node.input(kStep).integer();
    const Tensor& output = node.output(0);
    const int64_t frames = output.shape()[1];
    const int64_t bins = output.shape()[2];

    const auto load = [&](int64_t frame, std::span<Complex> values) {
      Line{signal, frame / frames * samples + frame % frames * step, 1}.read(values);
      for (size_t index = 0; index < window.size(); ++index) {
        values[index] = values[index] * window[index];
      }
    };
    const auto store = [&](int64_t frame, std::span<Complex> values) {
      Line{output, frame * bins, 1}.write(values.first(bins));
    };
    transform_all(node.team(), given[0] * frames, length, signal.shape()[2] == 1, load, store);
  }

 private:
  static constexpr size_t kStep = 1;
  static constexpr size_t kWindow = 2;
  static constexpr size_t kLength = 3;

  bool is_onesided_;
};

}  // namespace

OperatorTable fourier_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "DFT",
       .create = make<Dft>,
       .lower = lower_dft,
       .inputs = {1, 3},
       .sizes_from = {1, 2}},
      {.name = "STFT", .create = make<Stft>, .inputs = {2, 4}, .sizes_from = {1, 3}},
  });
  return kTable;
}

}  // namespace ferrule
