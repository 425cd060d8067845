#include "kernels/transpose.h"

#include "harness.h"

namespace ferrule::kernels {
namespace {

TEST(Transpose, MovesEveryElementOnRandomShapes) {
  Dice dice(12);
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t batch = dice.size(1, 4);
    const int64_t rows = dice.size(20, 700);
    const int64_t columns = dice.size(20, 700);
    const Fenced input(dice.floats(batch * rows * columns));
    std::vector<double> expected;
    for (int64_t line = 0; line < batch * columns; ++line) {
      for (int64_t row = 0; row < rows; ++row) {
        expected.push_back(input.data()[(line / columns * rows + row) * columns + line % columns]);
      }
    }
    expect_everywhere(
        input.values(), expected, 0, [&](const Kernels& kernels, Team& team, float* output) {
          transpose(kernels, team, sizeof(float), input.data(), batch, rows, columns, output);
        });
  }
}

TEST(Transpose, MovesElementsOfEveryWidth) {
  constexpr size_t kRows = 70;
  constexpr size_t kColumns = 131;
  for (const size_t width : {1, 2, 4, 8, 16}) {
    std::vector<uint8_t> input(2 * kRows * kColumns * width);
    std::vector<uint8_t> expected(input.size());
    for (size_t byte = 0; byte < input.size(); ++byte) {
      const size_t element = byte / width;
      const size_t matrix = element / (kRows * kColumns);
      const size_t moved =
          (matrix * kColumns + element % kColumns) * kRows + element / kColumns % kRows;
      expected[moved * width + byte % width] = input[byte] = byte % 251;
    }
    std::vector<uint8_t> output(input.size());
    Team team;
    transpose(active_kernels(), team, width, input.data(), 2, kRows, kColumns, output.data());
    EXPECT_EQ(output, expected) << width;
  }
}

TEST(Transpose, KeepsBitsThatAreSignallingNansAsFloats) {
  const std::vector<uint32_t> input(5 * 9, 0x7F800001);
  for (const Kernels& kernels : available_kernels()) {
    std::vector<uint32_t> output(input.size());
    Team team;
    transpose(kernels, team, sizeof(float), input.data(), 1, 5, 9, output.data());
    EXPECT_EQ(output, input) << kernels.name;
  }
}

}  // namespace
}  // namespace ferrule::kernels
