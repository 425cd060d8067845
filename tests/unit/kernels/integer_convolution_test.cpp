#include "kernels/integer_convolution.h"

#include <cstring>

#include "harness.h"
#include "quantized_cases.h"

namespace ferrule::kernels {
namespace {

/// Random operands for a shape, and their sums by the definition.
class Case {
 public:
  Case(Dice& dice, const ConvolutionShape& shape)
      : shape_(shape),
        depth_(shape.input_channels / shape.groups * shape.height.kernel * shape.width.kernel),
        input_(dice, shape.batch * shape.height.input * shape.width.input * shape.input_channels,
               dice.one_in(2)),
        input_zero_(dice, 1, input_.is_signed()),
        codes_(dice, shape.output_channels * depth_, dice.one_in(2)),
        zeros_(dice, shape.output_channels + 1, codes_.is_signed()) {
    const bool is_transposed = dice.one_in(2);
    weights_ = {.codes = codes_.data(),
                .column_stride = is_transposed ? 1 : depth_,
                .depth_stride = is_transposed ? shape.output_channels : 1,
                .is_signed = codes_.is_signed(),
                .zeros = dice.one_in(4) ? nullptr : zeros_.data(),
                .has_one_zero = dice.one_in(2)};
  }

  int64_t pixels() const { return shape_.batch * shape_.height.output * shape_.width.output; }
  int64_t size() const { return pixels() * shape_.output_channels; }

  /// Makes every product as far from zero as it can be.
  void make_extreme() {
    const auto lowest = [](const Codes& codes) { return codes.is_signed() ? 0x80 : 0; };
    std::fill_n(input_.data(), shape_.width.input * shape_.input_channels, lowest(input_) ^ 0xFF);
    std::fill_n(input_zero_.data(), 1, lowest(input_));
    std::fill_n(codes_.data(), shape_.output_channels * depth_, lowest(codes_));
    std::fill_n(zeros_.data(), shape_.output_channels, lowest(codes_) ^ 0xFF);
    weights_.zeros = zeros_.data();
  }

  int32_t sum(int64_t index) const {
    const WindowAxis& height = shape_.height;
    const WindowAxis& width = shape_.width;
    const int64_t column = index % shape_.output_channels;
    const int64_t pixel = index / shape_.output_channels;
    const int64_t image = pixel / width.output / height.output;
    const int64_t group = column / (shape_.output_channels / shape_.groups);
    const int32_t zero = weights_.zeros != nullptr ? zeros_[weights_.has_one_zero ? 0 : column] : 0;
    int32_t sum = 0;
    for (int64_t k = 0; k < depth_; ++k) {
      const int64_t x = width.position(pixel % width.output, k % width.kernel);
      const int64_t y =
          height.position(pixel / width.output % height.output, k / width.kernel % height.kernel);
      const int64_t channel =
          group * (shape_.input_channels / shape_.groups) + k / width.kernel / height.kernel;
      if (height.contains(y) && width.contains(x)) {
        const int64_t place = (image * height.input + y) * width.input + x;
        sum += (input_[place * shape_.input_channels + channel] - input_zero_[0]) *
               (codes_[column * weights_.column_stride + k * weights_.depth_stride] - zero);
      }
    }
    return sum;
  }

  void run(const Kernels& kernels, Team& team, const Rescaling& rescaling, void* output) const {
    const auto packed = Fenced::for_bytes(packed_integer_convolution_bytes(kernels, shape_));
    pack_integer_convolution(kernels, team, shape_, weights_, packed.bytes());
    const auto scratch =
        Fenced::for_bytes(integer_convolution_scratch_bytes(kernels, shape_, team.size()));
    convolve(kernels, team,
             IntegerConvolution{shape_, input_.data(), input_zero_[0], input_.is_signed(),
                                packed.bytes(), output, rescaling},
             scratch.bytes());
  }

  void expect_exact_sums() const {
    std::vector<int32_t> expected(size());
    for (int64_t index = 0; index < size(); ++index) {
      expected[index] = sum(index);
    }
    // A float cannot hold a sum, so what is compared is its difference from the expected one.
    expect_everywhere(std::vector<float>(size(), 1), std::vector<double>(size()), 0,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        run(kernels, team, {}, output);
                        for (int64_t index = 0; index < size(); ++index) {
                          int32_t actual = 0;
                          std::memcpy(&actual, output + index, sizeof(actual));
                          output[index] = static_cast<float>(int64_t{actual} - expected[index]);
                        }
                      });
  }

 private:
  ConvolutionShape shape_;
  int64_t depth_;
  Codes input_;
  Codes input_zero_;
  Codes codes_;
  Codes zeros_;
  IntegerWeights weights_;
};

ConvolutionShape random_shape(Dice& dice) {
  if (dice.one_in(3)) {
    return product_shape(dice.size(14, 230), dice.size(60, 210), dice.size(20, 70));
  }
  const bool is_depthwise = dice.one_in(4);
  const int64_t groups = is_depthwise ? dice.between(2, 40) : dice.between(1, 3);
  return {.batch = dice.between(1, 2),
          .input_channels = groups * (is_depthwise ? 1 : dice.between(1, 19)),
          .output_channels = groups * (is_depthwise ? 1 : dice.between(1, 20)),
          .groups = groups,
          .height = dice.window(6, 3),
          .width = dice.window(9, 4)};
}

TEST(IntegerConvolution, SumsExactly) {
  Dice dice(1);
  for (int round = 0; round < 120; ++round) {
    SCOPED_TRACE(round);
    Case(dice, random_shape(dice)).expect_exact_sums();
  }
}

TEST(IntegerConvolution, NeitherSaturatesNorRoundsWhenDeep) {
  Dice dice(2);
  const auto depthwise = [](int64_t taps) {
    return ConvolutionShape{1, 3, 3, 3, {}, {.input = taps + 1, .output = 2, .kernel = taps}};
  };
  for (const ConvolutionShape& shape :
       {product_shape(1, 200, 1601), product_shape(7, 35, 2049), depthwise(258), depthwise(259)}) {
    Case deep(dice, shape);
    deep.expect_exact_sums();
    deep.make_extreme();
    deep.expect_exact_sums();
  }
}

TEST(IntegerConvolution, RescalesAsSeparatePassesWould) {
  Dice dice(3);
  for (int round = 0; round < 80; ++round) {
    SCOPED_TRACE(round);
    const ConvolutionShape shape = random_shape(dice);
    const int64_t columns = shape.output_channels;
    const Case operands(dice, shape);
    std::vector<int32_t> offsets(columns);
    std::ranges::generate(offsets, [&] { return dice.between(-99'999, 99'999); });
    const Fenced scales(dice.floats(columns + 1, 1e-4F));
    const Fenced bias(dice.floats(columns));
    const std::vector<float> residual = dice.floats(operands.size());
    const bool has_offsets = dice.one_in(2);
    const bool has_one_scale = dice.one_in(2);
    const bool has_addends = dice.one_in(2);
    const bool quantizes = dice.one_in(2);
    const Activation activation{dice.one_in(2) ? Activation::kRelu : Activation::kNone};
    const Quantization quantization = random_quantization(dice);

    std::vector<double> expected;
    for (int64_t index = 0; index < operands.size(); ++index) {
      const int64_t column = index % columns;
      const int32_t sum = operands.sum(index) + (has_offsets ? offsets[column] : 0);
      // Stored, so that the compiler cannot fuse the multiplication with the addition.
      const volatile float scaled =
          static_cast<float>(sum) * scales.data()[has_one_scale ? 0 : column];
      const float total = has_addends ? scaled + bias.data()[column] + residual[index] : scaled;
      const double value = activated(activation, total);
      expected.push_back(quantizes ? code_of(static_cast<float>(value), quantization) : value);
    }
    expect_everywhere(residual, expected, 0, [&](const Kernels& kernels, Team& team, float* data) {
      Rescaling rescaling{has_offsets ? offsets.data() : nullptr,
                          {scales.data(), has_one_scale},
                          has_addends ? Epilogue{bias.data(), data} : Epilogue{}};
      rescaling.epilogue.activation = activation;
      if (!quantizes) {
        return operands.run(kernels, team, rescaling, data);
      }
      const Codes codes(dice, operands.size(), quantization.is_signed);
      rescaling.quantization = &quantization;
      operands.run(kernels, team, rescaling, codes.data());
      codes.copy_to(data);
    });
  }
}

}  // namespace
}  // namespace ferrule::kernels
