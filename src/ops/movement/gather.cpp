// Operators that read a tensor at indices.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/movement/gather.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

class Gather final : public Operator {
 public:
  explicit Gather(const Attributes& attributes) : axis_(attributes.integer("axis", 0)) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    Dims shape = node.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const Dims& indices = node.shape(1);
    shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
    node.output(0).shape = std::move(shape);
    node.set_contents(0, gathered_contents(node, axis));
  }

  void run(RunContext& node) const override {
    const Tensor& data = node.input(0);
    gather(node.team(), data, resolve_axis(axis_, data.rank()), node.input(1), node.output(0));
  }

 private:
  static std::optional<Dims> gathered_contents(const InferContext& node, size_t axis) {
    const std::optional<Dims> data = node.fact(0).integers();
    if (!data || data->empty()) {
      return std::nullopt;
    }
    const std::optional<Shape> shape = to_shape(node.shape(0));
    const std::optional<Dims> listed = node.fact(1).integers();
    const std::optional<Shape> indices = listed ? to_shape(*listed) : std::nullopt;
    if (!shape || !indices) {
      return std::nullopt;
    }
    const auto [outer, length, inner] = split_at(*shape, axis);
    Dims contents;
    for (int64_t row = 0; row < outer; ++row) {
      for (const int64_t index : *indices) {
        std::copy_n(data->begin() + (row * length + resolve_index(index, length)) * inner, inner,
                    std::back_inserter(contents));
      }
    }
    return contents;
  }

  int64_t axis_;
};

}  // namespace

void gather(Team& team, const Tensor& data, size_t axis, const Tensor& indices,
            const Tensor& output) {
  if (output.size() == 0) {
    return;
  }
  const AxisSplit split = split_at(data.shape(), axis);
  const int64_t count = indices.size();
  const int64_t item_bytes = split.inner * static_cast<int64_t>(element_size(data.element()));
  team.for_range(split.outer * count, 2 + item_bytes / 4, [&](int64_t begin, int64_t end) {
    const auto copy_items = [=, length = split.length, listed = Indices(indices),
                             source = data.raw(), target = output.raw()](auto copy_item) {
      const std::byte* row = source + begin / count * length * item_bytes;
      int64_t position = begin % count;
      for (int64_t item = begin; item < end; ++item) {
        copy_item(target + item * item_bytes,
                  row + resolve_index(listed[position], length) * item_bytes);
        if (++position == count) {
          position = 0;
          row += length * item_bytes;
        }
      }
    };
    with_copier(item_bytes, copy_items);
  });
}

OperatorTable gather_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Gather", .create = make<Gather>, .inputs = {2, 2}, .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
