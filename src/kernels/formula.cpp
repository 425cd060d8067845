// The output is cut into patches of a matrix, its last two axes. Each term makes one pass over a
// patch, and what it leaves for the next stays in the first cache.

#include "kernels/formula.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "kernels/internal/primitives.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr int64_t kPatchSize = 1024;

/// An operation takes at most two results and leaves one, so no more than these wait at once.
constexpr size_t kMostResults = kMostOperations / 2 + 1;

/// Whole rows, or a part of one. So it is contiguous in a dense tensor.
struct Patch {
  int64_t matrix;
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

class PatchEvaluator {
 public:
  PatchEvaluator(const Primitives& simd, std::span<const int64_t> shape)
      : simd_(simd), shape_(shape) {}

  void evaluate(std::span<const Term> terms, const Patch& patch, void* output) {
    const int64_t count = patch.rows * patch.columns;
    size_ = 0;
    results_ = 0;
    for (size_t index = 0; index < terms.size(); ++index) {
      const Term& term = terms[index];
      if (term.kind == Term::kNumbers || term.kind == Term::kCodes) {
        stack_[size_++] = {input_at(term, patch), false};
        continue;
      }
      const Operand top = pop();
      const Operand below = term.kind == Term::kArithmetic ? pop() : top;
      const bool goes_back = term.kind == Term::kQuantize && index + 1 < terms.size();
      index += goes_back ? 1 : 0;
      float* result =
          index + 1 == terms.size() ? static_cast<float*>(output) : buffers_[results_++].data();
      if (term.kind == Term::kArithmetic) {
        combine_patch(term.arithmetic, below, top, patch, result);
      } else if (term.kind == Term::kActivation) {
        simd_.activate(term.activation, top.data, count, result);
      } else if (term.kind == Term::kDequantize) {
        simd_.dequantize(term.quantization, reinterpret_cast<const uint8_t*>(top.data), count,
                         result);
      } else if (goes_back) {
        simd_.quantize_and_back(term.quantization, terms[index].quantization, top.data, count,
                                result);
      } else {
        simd_.quantize(term.quantization, top.data, count, static_cast<uint8_t*>(output));
      }
      stack_[size_++] = {{result, false, patch.columns}, true};
    }
  }

 private:
  struct Entry {
    Operand operand;
    bool is_result;
  };

  Operand pop() {
    const Entry& entry = stack_[--size_];
    results_ -= entry.is_result ? 1 : 0;
    return entry.operand;
  }

  Operand input_at(const Term& term, const Patch& patch) const {
    const int64_t row_stride = term.strides[shape_.size() - 2];
    int64_t offset = patch.row * row_stride + patch.column * term.strides.back();
    int64_t matrix = patch.matrix;
    for (size_t axis = shape_.size() - 2; axis-- > 0; matrix /= shape_[axis]) {
      offset += matrix % shape_[axis] * term.strides[axis];
    }
    const int64_t width = term.kind == Term::kCodes ? 1 : sizeof(float);
    const std::byte* first = static_cast<const std::byte*>(term.data) + offset * width;
    return {reinterpret_cast<const float*>(first), term.strides.back() == 0, row_stride};
  }

  void combine_patch(Arithmetic operation, Operand a, Operand b, const Patch& patch,
                     float* result) const {
    const auto is_one_run = [&](Operand x) {
      return x.row_stride == (x.is_scalar ? 0 : patch.columns);
    };
    if (is_one_run(a) && is_one_run(b)) {
      simd_.combine(operation, a, b, {1, patch.rows * patch.columns, result});
    } else {
      simd_.combine(operation, a, b, {patch.rows, patch.columns, result, patch.columns});
    }
  }

  alignas(kLineFloats *
          sizeof(float)) std::array<std::array<float, kPatchSize>, kMostResults> buffers_;
  const Primitives& simd_;
  std::span<const int64_t> shape_;
  std::array<Entry, kMostOperations + 1> stack_;
  size_t size_ = 0;
  size_t results_ = 0;
};

}  // namespace

void evaluate_formula(const Kernels& kernels, Team& team, std::span<const Term> terms,
                      std::span<const int64_t> shape, void* output) {
  const int64_t height = shape[shape.size() - 2];
  const int64_t width = shape.back();
  const int64_t matrices =
      std::accumulate(shape.begin(), shape.end() - 2, int64_t{1}, std::multiplies());
  if (height * width == 0) {
    return;
  }
  const int64_t rows = std::clamp<int64_t>(kPatchSize / width, 1, height);
  const int64_t down = ceil_div(height, rows);
  const int64_t across = ceil_div(width, kPatchSize);
  const int64_t element_bytes = terms.back().kind == Term::kQuantize ? 1 : sizeof(float);
  const int64_t cost = rows * std::min(width, kPatchSize) * std::ssize(terms) / 3;
  team.for_range(matrices * down * across, cost, [&](int64_t begin, int64_t end) {
    PatchEvaluator evaluator(kernels.simd, shape);
    Patch patch{.matrix = begin / across / down,
                .row = begin / across % down * rows,
                .column = begin % across * kPatchSize};
    for (int64_t index = begin; index < end; ++index) {
      patch.rows = std::min(rows, height - patch.row);
      patch.columns = std::min(kPatchSize, width - patch.column);
      const int64_t first = (patch.matrix * height + patch.row) * width + patch.column;
      evaluator.evaluate(terms, patch, static_cast<std::byte*>(output) + first * element_bytes);
      patch.column = patch.column + patch.columns < width ? patch.column + patch.columns : 0;
      if (patch.column == 0 && (patch.row += patch.rows) == height) {
        patch.row = 0;
        ++patch.matrix;
      }
    }
  });
}

}  // namespace ferrule::kernels
