// Operators on a stack of matrices that treat each matrix by itself.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "ops/linear/product.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// Multiplies each token by the matrices that it selects, as a mixture of experts does.
class GroupedMatMul final : public Operator {
 public:
  explicit GroupedMatMul(const Attributes& attributes) : transposed_(attributes.flag("transB")) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 2);
    node.require_element(2, kIndices);
    const Dims& tokens = node.shape(0, 2);
    const Dims& weights = node.shape(1, 3);
    const Dims& groups = node.shape(2, 2);
    const Dim& columns = weights[transposed_ ? 1 : 2];
    require(compatible(tokens[1], weights[transposed_ ? 2 : 1]) && compatible(tokens[0], groups[0]),
            "tokens of shape {} do not fit weights of shape {} and indices of shape {}", tokens,
            weights, groups);
    node.output(0).shape = {tokens[0], groups[1], columns};
    if (node.has_input(3)) {
      const Dims bias = {weights[0], columns};
      require(compatible(node.shape(3), bias), "the bias should have shape {}, but has {}", bias,
              node.shape(3));
    }
  }

  /// The tokens that chose a group are gathered, so that its weights are read once.
  void run(RunContext& node) const override {
    const Shape groups = node.input(2).integers();
    const int64_t group_count = node.input(1).shape()[0];
    for (const int64_t group : groups) {
      require(group >= 0 && group < group_count, "index {} is out of range for {} groups", group,
              group_count);
    }
    std::vector<int64_t> choices(groups.size());
    std::iota(choices.begin(), choices.end(), 0);
    std::sort(choices.begin(), choices.end(), [&](int64_t a, int64_t b) {
      return std::pair(groups[a], a) < std::pair(groups[b], b);
    });
    for (auto first = choices.begin(); first != choices.end();) {
      const int64_t group = groups[*first];
      const auto last = std::find_if(first, choices.end(),
                                     [&](int64_t choice) { return groups[choice] != group; });
      dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
        run_group<T>(node, group, {first, last});
      });
      first = last;
    }
  }

  double flops(const InferContext& node) const override {
    return 2.0 * product(node.shape(2)).value() * node.shape(1)[1].value() *
           node.shape(1)[2].value();
  }

 private:
  template <typename T>
  void run_group(RunContext& node, int64_t group, std::span<const int64_t> choices) const {
    const Tensor& y = node.output(0);
    const ProductSize size = {std::ssize(choices), node.input(0).shape()[1], y.shape()[2]};
    const Tensor tokens(y.element(), {size.rows, size.depth});
    const Tensor results(y.element(), {size.rows, size.columns});
    for (int64_t row = 0; row < size.rows; ++row) {
      std::copy_n(node.input(0).data<T>() + choices[row] / y.shape()[1] * size.depth, size.depth,
                  tokens.data<T>() + row * size.depth);
    }
    const MatrixView<T> weights{node.input(1).data<T>() + group * size.depth * size.columns,
                                node.input(1).shape()[2]};
    multiply<T>(node.team(), size, {tokens.data<T>(), size.depth},
                transposed_ ? weights.transposed() : weights, results.data<T>());
    const T* bias = node.has_input(3) ? node.input(3).data<T>() + group * size.columns : nullptr;
    for (int64_t row = 0; row < size.rows; ++row) {
      const T* result = results.data<T>() + row * size.columns;
      T* out = y.data<T>() + choices[row] * size.columns;
      for (int64_t column = 0; column < size.columns; ++column) {
        out[column] = bias != nullptr ? result[column] + bias[column] : result[column];
      }
    }
  }

  bool transposed_;
};

/// Gaussian elimination with partial pivoting. It overwrites the matrix.
double determinant(double* matrix, int64_t size, const Team& team) {
  double result = 1;
  for (int64_t step = 0; step < size; ++step) {
    team.check_cancelled();
    double* const top = matrix + step * size;
    double* const end = matrix + size * size;
    double* pivot = top;
    for (double* row = top + size; row < end; row += size) {
      pivot = std::abs(row[step]) > std::abs(pivot[step]) ? row : pivot;
    }
    if (pivot != top) {
      std::swap_ranges(top, top + size, pivot);
      result = -result;
    }
    result *= top[step];
    for (double* row = top + size; row < end; row += size) {
      const double factor = row[step] == 0 ? 0 : row[step] / top[step];
      for (int64_t column = step + 1; column < size; ++column) {
        row[column] -= factor * top[column];
      }
    }
  }
  return result;
}

class Det final : public Operator {
  void infer(InferContext& node) const override {
    const Dims& shape = node.shape(0);
    require(shape.size() >= 2 && compatible(shape.back(), shape[shape.size() - 2]),
            "the input should hold square matrices, but has shape {}", shape);
    node.output(0).shape = Dims(shape.begin(), shape.end() - 2);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    const int64_t size = x.shape().back();
    const int64_t area = size * size;
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      node.team().for_range(node.output(0).size(), 4 * area, [&](int64_t begin, int64_t end) {
        std::vector<double> matrix(area);
        for (int64_t index = begin; index < end; ++index) {
          std::copy_n(x.data<T>() + index * area, area, matrix.data());
          node.output(0).data<T>()[index] =
              static_cast<T>(determinant(matrix.data(), size, node.team()));
        }
      });
    });
  }
};

}  // namespace

OperatorTable matrix_stack_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "GroupedMatMul", .create = make<GroupedMatMul>, .inputs = {3, 4}},
      {.name = "Det", .create = make<Det>},
  });
  return kTable;
}

}  // namespace ferrule
