#include "kernels/quantization.h"

#include <algorithm>
#include <cmath>

#include "harness.h"
#include "kernels/formula.h"
#include "quantized_cases.h"

namespace ferrule::kernels {
namespace {

/// Numbers in and out of range, with ties and the values that are no numbers.
std::vector<float> awkward_numbers(Dice& dice, const Quantization& quantization) {
  std::vector<float> numbers = dice.floats(dice.size(70, 40'000), 300 * quantization.scale);
  for (float& number : numbers) {
    const float tie = (static_cast<float>(dice.between(-300, 300)) + 0.5F) * quantization.scale;
    const float odd[] = {tie, tie, NAN, INFINITY, -INFINITY, 1e30F, -1e7F, -0.0F};
    number = dice.one_in(4) ? odd[dice.between(0, 7)] : number;
  }
  return numbers;
}

float number_of(int32_t code, const Quantization& quantization) {
  return static_cast<float>(code - quantization.zero) * quantization.scale;
}

TEST(Quantization, RoundsTiesToEvenAndSaturates) {
  Dice dice(1);
  for (int round = 0; round < 60; ++round) {
    const Quantization quantization = random_quantization(dice);
    const Fenced input(awkward_numbers(dice, quantization));
    std::vector<double> expected;
    for (const float number : input.values()) {
      expected.push_back(code_of(number, quantization));
    }
    const int64_t count = std::ssize(expected);
    expect_everywhere(std::vector<float>(count), expected, 0,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        const Codes codes(dice, count, quantization.is_signed);
                        quantize(kernels, team, quantization, input.data(), count, codes.data());
                        codes.copy_to(output);
                      });
  }
}

TEST(Quantization, DequantizesEveryCode) {
  Dice dice(2);
  for (int round = 0; round < 60; ++round) {
    const Quantization quantization = random_quantization(dice);
    const int64_t count = dice.size(70, 40'000);
    const Codes codes(dice, count, quantization.is_signed);
    std::vector<double> expected(count);
    for (int64_t i = 0; i < count; ++i) {
      expected[i] = number_of(codes[i], quantization);
    }
    expect_everywhere(std::vector<float>(count), expected, 0,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        dequantize(kernels, team, quantization, codes.data(), count, output);
                      });
  }
}

TEST(Quantization, GoesThereAndBackInPlace) {
  Dice dice(3);
  for (int round = 0; round < 60; ++round) {
    const Quantization there = random_quantization(dice);
    const Quantization back = {0.3F, 7, there.is_signed};
    const std::vector<float> numbers = awkward_numbers(dice, there);
    std::vector<double> expected(numbers.size());
    std::ranges::transform(numbers, expected.begin(),
                           [&](float number) { return number_of(code_of(number, there), back); });
    expect_everywhere(numbers, expected, 0, [&](const Kernels& kernels, Team& team, float* data) {
      const std::array<int64_t, 2> shape = {1, std::ssize(numbers)};
      const std::array<int64_t, 2> strides = {0, 1};
      const std::array terms = {Term{.data = data, .strides = strides},
                                Term{.kind = Term::kQuantize, .quantization = there},
                                Term{.kind = Term::kDequantize, .quantization = back}};
      evaluate_formula(kernels, team, terms, shape, data);
    });
  }
}

void check_covering(const std::vector<float>& numbers, float scale, int32_t zero) {
  const Fenced input(numbers);
  expect_everywhere({0, 0}, {scale, static_cast<double>(zero)}, 0,
                    [&](const Kernels& kernels, Team& team, float* output) {
                      const Quantization found =
                          covering_quantization(kernels, team, input.data(), std::ssize(numbers));
                      output[0] = found.scale;
                      output[1] = static_cast<float>(found.zero);
                    });
}

TEST(Quantization, CoversTheElementsAndZero) {
  Dice dice(4);
  for (int round = 0; round < 40; ++round) {
    std::vector<float> numbers = dice.floats(1 + dice.size(70, 200'000));
    const auto shift = static_cast<float>(dice.between(-2, 2));
    std::ranges::transform(numbers, numbers.begin(), [&](float x) { return x + shift; });
    const float low = std::min(std::ranges::min(numbers), 0.0F);
    const float scale = (std::max(std::ranges::max(numbers), 0.0F) - low) / 255;
    check_covering(numbers, scale, code_of(-low, {scale}));

    numbers[dice.between(0, std::ssize(numbers) - 1)] = NAN;
    check_covering(numbers, NAN, 0);
  }
  check_covering({}, 1, 0);
  check_covering({0, 0, 0}, 1, 0);
}

}  // namespace
}  // namespace ferrule::kernels
