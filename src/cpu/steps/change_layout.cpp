#include "cpu/steps/steps.h"
#include "kernels/transpose.h"

namespace ferrule::cpu {
namespace {

/// [batch, rows, columns] to [batch, columns, rows].
struct Matrices {
  int64_t batch;
  int64_t rows;
  int64_t columns;
};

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
      kernels::transpose(simd_, call.team, element_size(element_), call.input<std::byte>(0),
                         shape.batch, shape.rows, shape.columns, call.output<std::byte>());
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
