#include <algorithm>

#include "cpu/steps/steps.h"
#include "graph/dispatch.h"
#include "kernels/transpose.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

/// [batch, rows, columns] to [batch, columns, rows].
struct Matrices {
  int64_t batch;
  int64_t rows;
  int64_t columns;
};

/// For the widths that have no tuned kernel. A band of columns keeps its output rows in cache.
template <typename T>
void transpose_bands(Team& team, const Matrices& shape, const T* input, T* output) {
  constexpr int64_t kBand = 32;
  const int64_t bands = ceil_div(shape.columns, kBand);
  team.for_range(shape.batch * bands, shape.rows * kBand, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t matrix = item / bands * shape.rows * shape.columns;
      const int64_t first = item % bands * kBand;
      for (int64_t row = 0; row < shape.rows; ++row) {
        for (int64_t column = first; column < std::min(first + kBand, shape.columns); ++column) {
          output[matrix + column * shape.rows + row] = input[matrix + row * shape.columns + column];
        }
      }
    }
  });
}

class ChangeLayout final : public Kernel {
 public:
  ChangeLayout(const kernels::Kernels& simd, ElementType element, bool to_plain)
      : simd_(simd), element_(element), to_plain_(to_plain) {}

  bool is_view(const Geometry& geometry) const override {
    const Matrices shape = matrices(geometry);
    return shape.rows == 1 || shape.columns == 1;
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(0, [this, shape = matrices(geometry)](const Call& call) {
      if (element_size(element_) == sizeof(float)) {
        kernels::transpose(simd_, call.team, call.input(0), shape.batch, shape.rows, shape.columns,
                           call.output());
        return;
      }
      dispatch_width(element_, [&]<typename T>() {
        transpose_bands(call.team, shape, call.input<T>(0), call.output<T>());
      });
    });
  }

 private:
  Matrices matrices(const Geometry& geometry) const {
    const Shape& stored = to_plain_ ? geometry.inputs[0] : geometry.outputs[0];
    const int64_t pixels = element_count(stored.range(1, stored.size() - 1));
    return to_plain_ ? Matrices{stored[0], pixels, stored.back()}
                     : Matrices{stored[0], stored.back(), pixels};
  }

  const kernels::Kernels& simd_;
  ElementType element_;
  bool to_plain_;
};

}  // namespace

Step change_layout(const kernels::Kernels& simd, const Node& reader, Operand from, Layout to) {
  return {.name = to.is_plain() ? "to channels first" : "to channels last",
          .kernel = std::make_unique<ChangeLayout>(simd, from.value->type.element, to.is_plain()),
          .nodes = {&reader},
          .inputs = {from},
          .outputs = {{from.value, to}},
          .moves_data = true};
}

}  // namespace ferrule::cpu
