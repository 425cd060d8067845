#include "kernels/gemm.h"

#include <cmath>

#include "harness.h"
#include "kernels/internal/primitives.h"
#include "kernels/matmul.h"
#include "support/narrow_float.h"

namespace ferrule::kernels {
namespace {

/// Appends the dense result.
void plain_product(MatrixView a, MatrixView b, int64_t rows, int64_t columns, int64_t depth,
                   double alpha, std::vector<double>& result) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += static_cast<double>(*a.from(row, k).data) * *b.from(k, column).data;
      }
      result.push_back(alpha * sum);
    }
  }
}

/// Row-major, column-major, or with neither stride 1.
struct Layout {
  int64_t row_stride;
  int64_t column_stride;
  int64_t size;

  Layout(Dice& dice, int64_t rows, int64_t columns) {
    const int64_t step = dice.one_in(6) ? 2 : 1;
    const bool is_transposed = dice.one_in(2);
    row_stride = is_transposed ? step : step * columns;
    column_stride = is_transposed ? step * rows : step;
    size = rows * columns * step;
  }

  MatrixView of(const float* data) const { return {data, row_stride, column_stride}; }
};

void check_gemm(Dice& dice, int64_t rows, int64_t columns, int64_t depth, bool with_nan = false) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns << " x " << depth);
  const int64_t a_stride = depth + dice.between(0, 2);
  const Fenced a(dice.floats(rows > 0 ? (rows - 1) * a_stride + depth : 0));
  if (with_nan) {
    a.data()[a_stride] = NAN;
  }
  const Layout layout(dice, depth, columns);
  const Fenced weights(dice.floats(layout.size, 1 / std::sqrt(depth + 1.0F)));
  const float alpha = dice.one_in(3) ? -0.5F : 1;
  const EpilogueCase epilogue(dice, rows, columns);

  std::vector<double> result;
  plain_product({a.data(), a_stride}, layout.of(weights.data()), rows, columns, depth, alpha,
                result);
  expect_everywhere(
      epilogue.before(), epilogue.expected(result), 3e-6,
      [&](const Kernels& kernels, Team& team, float* c) {
        const auto packed = Fenced::for_bytes(packed_gemm_bytes(kernels, {depth, columns}));
        pack_gemm(kernels, team, layout.of(weights.data()), {depth, columns}, packed.data());
        gemm(kernels, team,
             {rows, columns, depth, a.data(), a_stride, packed.data(), nullptr, false, c,
              epilogue.output_stride(), alpha, epilogue.for_output(c)});
      });
}

TEST(Gemm, MatchesPlainLoopsOnRandomShapes) {
  Dice dice(1);
  for (int trial = 0; trial < 120; ++trial) {
    const int64_t rows = dice.size(14, 230);
    const int64_t columns = dice.size(70, 260);
    check_gemm(dice, rows, columns, dice.size(40, 900));
  }
}

TEST(Gemm, MatchesPlainLoopsWhereItIsCutInEveryDirection) {
  Dice dice(2);
  check_gemm(dice, 210, 200, 390);
  check_gemm(dice, 1, 700, 800);
  check_gemm(dice, 2, 451, 401);
  check_gemm(dice, 16, 16, 0);
}

TEST(Gemm, MatchesPlainLoopsWithWeightsThatFitSixteenBits) {
  Dice dice(41);
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const bool is_float16 = trial % 2 == 0;
    const FloatFormat format = is_float16 ? kFloat16Format : kBfloat16Format;
    const int64_t rows = trial < 16 ? trial / 2 + 1 : dice.between(9, 30);
    const int64_t columns = dice.between(200, 260);
    const int64_t depth = dice.between(330, 500);
    const Fenced a(dice.floats(rows * depth));
    std::vector<float> weights = dice.floats(depth * columns, 0.05F);
    for (float& weight : weights) {
      weight = format.decode(format.encode(weight));
    }
    const MatrixView view =
        dice.one_in(2) ? MatrixView{weights.data(), columns} : MatrixView{weights.data(), 1, depth};
    const EpilogueCase epilogue(dice, rows, columns);
    std::vector<double> result;
    plain_product({a.data(), depth}, view, rows, columns, depth, 1, result);
    expect_everywhere(
        epilogue.before(), epilogue.expected(result), 3e-6,
        [&](const Kernels& kernels, Team& team, float* c) {
          const GemmPacking packing{depth, columns, best_weight_type(kernels, team, weights)};
          const WeightType narrow = is_float16 ? WeightType::kFloat16 : WeightType::kBfloat16;
          EXPECT_EQ(packing.type, kernels.simd.widens_weights ? narrow : WeightType::kFloat32);
          const auto packed = Fenced::for_bytes(packed_gemm_bytes(kernels, packing));
          pack_gemm(kernels, team, view, packing, packed.data());
          gemm(kernels, team,
               {rows, columns, depth, a.data(), depth, packed.data(), nullptr, false, c,
                epilogue.output_stride(), 1, epilogue.for_output(c), packing.type});

          std::vector<float> column(depth);
          unpack_gemm_column(kernels, packed.data(), packing, columns - 1, column.data());
          EXPECT_TRUE(same_elements({column.data(), 1}, view.from(0, columns - 1), depth, 1));

          std::vector<float> one_inexact = weights;
          one_inexact.back() = 0.1F;
          EXPECT_EQ(best_weight_type(kernels, team, one_inexact), WeightType::kFloat32);
        });
  }
}

TEST(Gemm, KeepsNanThroughEveryEpilogue) {
  Dice dice(3);
  for (int trial = 0; trial < 30; ++trial) {
    check_gemm(dice, 3, 67, 5, true);
  }
}

TEST(Matmul, MatchesPlainLoopsOnRandomShapesLayoutsAndBroadcasts) {
  Dice dice(4);
  for (int trial = 0; trial < 80; ++trial) {
    SCOPED_TRACE(trial);
    Matmul problem{dice.size(2, 5), dice.size(14, 220), dice.size(40, 210), dice.size(40, 500)};
    if (trial % 3 == 0) {  // A matrix and a vector.
      const bool is_row = dice.one_in(2);
      (is_row ? problem.rows : problem.columns) = 1;
      (is_row ? problem.columns : problem.rows) = dice.size(40, 600);
    }
    const Layout a_layout(dice, problem.rows, problem.depth);
    const Layout b_layout(dice, problem.depth, problem.columns);
    const Fenced a(dice.floats(problem.batch * a_layout.size));
    const Fenced b(dice.floats(problem.batch * b_layout.size, 1 / std::sqrt(problem.depth + 1.0F)));
    problem.a = a_layout.of(a.data());
    problem.b = b_layout.of(b.data());
    problem.alpha = dice.one_in(2) ? 0.3F : 1;

    const bool has_offsets = dice.one_in(2);
    std::vector<int64_t> a_offsets;
    std::vector<int64_t> b_offsets;
    std::vector<double> expected;
    for (int64_t i = 0; i < problem.batch; ++i) {
      a_offsets.push_back(has_offsets ? dice.between(0, i) * a_layout.size
                                      : i * problem.rows * problem.depth);
      b_offsets.push_back(has_offsets ? dice.between(0, i) * b_layout.size
                                      : i * problem.depth * problem.columns);
      plain_product(a_layout.of(a.data() + a_offsets[i]), b_layout.of(b.data() + b_offsets[i]),
                    problem.rows, problem.columns, problem.depth, problem.alpha, expected);
    }
    problem.a_offsets = has_offsets ? a_offsets.data() : nullptr;
    problem.b_offsets = has_offsets ? b_offsets.data() : nullptr;

    expect_everywhere(dice.floats(expected.size()), expected, 3e-6,
                      [&](const Kernels& kernels, Team& team, float* c) {
                        problem.c = c;
                        const size_t bytes = matmul_scratch_bytes(kernels, problem, team.size());
                        matmul(kernels, team, problem, Fenced::for_bytes(bytes).bytes());
                      });
  }
}

}  // namespace
}  // namespace ferrule::kernels
