#include "cpu/steps/packed_gather.h"

#include <utility>

#include "ops/movement/arguments.h"

namespace ferrule::cpu {
namespace {

class PackedGather final : public Kernel {
 public:
  PackedGather(ElementType index_type, int64_t width, RowReader read)
      : index_type_(index_type), width_(width), read_(std::move(read)) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    Tensor list = Tensor::borrow(index_type_, geometry.inputs[0], nullptr);
    return make_routine(0, [this, list](const Call& call) mutable {
      list.point_at(call.inputs[0]);
      const Indices indices(list);
      call.team.for_range(list.size(), 8 * width_, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          read_(indices[row], call.output() + row * width_);
        }
      });
    });
  }

 private:
  ElementType index_type_;
  int64_t width_;
  RowReader read_;
};

}  // namespace

Step packed_gather_step(std::string_view name, const Node& node, int64_t width, RowReader read) {
  const Value* indices = node.input(1);
  return {.name = name,
          .kernel = std::make_unique<PackedGather>(indices->type.element, width, std::move(read)),
          .nodes = {&node},
          .inputs = {{indices}},
          .outputs = {{node.output(0)}}};
}

}  // namespace ferrule::cpu
