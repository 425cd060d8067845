// Operators that read a tensor at indices.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/movement/addresses.h"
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

void read_places(RunContext& node, const Addresses& addresses) {
  const auto width = static_cast<int64_t>(element_size(node.input(0).element()));
  const int64_t item_bytes = addresses.slice() * width;
  const std::byte* const source = node.input(0).raw();
  std::byte* const target = node.output(0).raw();
  addresses.for_each(node.team(), [=](int64_t first, std::span<const int64_t> offsets) {
    with_copier(item_bytes, [=](auto copy_item) {
      std::byte* next = target + first * item_bytes;
      for (const int64_t offset : offsets) {
        copy_item(std::exchange(next, next + item_bytes), source + offset * width);
      }
    });
  });
}

class GatherElements final : public Operator {
 public:
  explicit GatherElements(const Attributes& attributes) : axis_(attributes.integer("axis", 0)) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    node.output(0).shape = node.shape(1);
    check_element_indices(node.shape(0), node.shape(1), axis_);
  }

  void run(RunContext& node) const override {
    const Shape& data = node.input(0).shape();
    read_places(node,
                Addresses::of_elements(data, node.input(1), resolve_axis(axis_, data.size())));
  }

 private:
  int64_t axis_;
};

class GatherND final : public Operator {
 public:
  explicit GatherND(const Attributes& attributes)
      : batch_axes_(attributes.integer("batch_dims", 0)) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    node.output(0).shape = shape_of_tuples(node.shape(0), node.shape(1), batch_axes_);
  }

  void run(RunContext& node) const override {
    read_places(node, Addresses::of_tuples(node.input(0).shape(), node.input(1), batch_axes_));
  }

 private:
  int64_t batch_axes_;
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
      {.name = "GatherElements",
       .create = make<GatherElements>,
       .inputs = {2, 2},
       .elements = kAnyElement},
      {.name = "GatherND", .create = make<GatherND>, .inputs = {2, 2}, .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
