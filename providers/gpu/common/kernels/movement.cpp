// Operators that move elements to places which follow from the sizes alone. None has a kernel of
// its own: each only changes the coordinates at which its reader looks.

#include "kernels/movement.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

void lower_reshape(const Node& node) {
  node.attributes().ignore({"allowzero", "axis"});
  node.set_output(reshaped(node.planner(), node.input(0), node.shape()));
}

void lower_transpose(const Node& node) {
  const Operand x = node.input(0);
  std::vector<int64_t> order = node.attributes().integers("perm");
  if (order.empty()) {
    order.resize(x.rank());
    std::iota(order.rbegin(), order.rend(), 0);
  }
  node.set_output(transposed(node.planner(), x, order));
}

void lower_expand(const Node& node) {
  const Operand x = node.input(0);
  node.view({x}, [x, shape = node.shape()](const Index& at) { return x.broadcast_at(shape, at); });
}

void lower_tile(const Node& node) {
  const Operand x = node.input(0);
  node.derive({x}, [=](const Index& index) {
    Coordinates from = index.coordinates;
    for (int axis = 0; axis < x.rank(); ++axis) {
      from[axis] = from[axis] % x.shape()[axis];
    }
    return x.at(from);
  });
}

void lower_depth_to_space(const Node& node) {
  Planner& planner = node.planner();
  const Operand x = node.input(0);
  const Shape& in = x.shape();
  const Size block = node.attributes().integer("blocksize");
  const Size channels = node.shape()[1];
  const Operand blocks =
      node.attributes().choice<bool>("mode", {"DCR", "CRD"})
          ? transposed(planner, reshaped(planner, x, {in[0], channels, block, block, in[2], in[3]}),
                       {0, 1, 4, 2, 5, 3})
          : transposed(planner, reshaped(planner, x, {in[0], block, block, channels, in[2], in[3]}),
                       {0, 3, 4, 1, 5, 2});
  node.set_output(reshaped(planner, blocks, node.shape()));
}

/// Where `axes` names an axis. With no list, the first `count` axes are named in order.
std::optional<size_t> entry_for(int axis, int rank, const std::vector<int64_t>& axes,
                                size_t count) {
  for (size_t entry = 0; entry < count; ++entry) {
    if (resolve_axis(axes.empty() ? static_cast<int64_t>(entry) : axes[entry], rank) == axis) {
      return entry;
    }
  }
  return std::nullopt;
}

void lower_slice(const Node& node) {
  const Operand x = node.input(0);
  const int rank = x.rank();
  const Late<int64_t> starts = node.late<int64_t>(1);
  const Late<int64_t> axes = node.late<int64_t>(3);
  const Late<int64_t> steps = node.late<int64_t>(4);
  Shape firsts;
  Shape strides;
  for (int axis = 0; axis < rank; ++axis) {
    const auto entry = [=](const Binding& binding) {
      const std::vector<int64_t> listed = axes(binding);
      return entry_for(axis, rank, listed, (listed.empty() ? starts(binding) : listed).size());
    };
    const Size stride = Size::folded([=](const Binding& binding) {
      const bool is_given = entry(binding) && !steps(binding).empty();
      return is_given ? std::clamp<int64_t>(steps(binding)[*entry(binding)], -INT32_MAX, INT32_MAX)
                      : 1;
    });
    strides.push_back(stride);
    firsts.push_back(Size::folded([=, size = x.shape()[axis]](const Binding& binding) -> int64_t {
      const int64_t start = entry(binding) ? starts(binding)[*entry(binding)] : 0;
      if (start == 0) {
        return 0;
      }
      const int64_t last = std::max<int64_t>(size(binding) - 1, 0);
      return std::clamp<int64_t>(start < 0 ? start + size(binding) : start, 0, last);
    }));
  }
  node.view({x}, [=](const Index& index) {
    Coordinates from = index.coordinates;
    for (int axis = 0; axis < rank; ++axis) {
      from[axis] = from[axis] * strides[axis] + firsts[axis];
    }
    return x.at(from);
  });
}

void lower_split(const Node& node) {
  const Operand x = node.input(0);
  const int axis = resolve_axis(node.attributes().integer("axis"), x.rank());
  node.attributes().ignore({"num_outputs"});
  node.planner().settle(x);
  Size first = 0;
  for (size_t part = 0; part < node.output_count(); ++part) {
    const auto formula = [=](const Index& index) {
      Coordinates from = index.coordinates;
      from[axis] = from[axis] + first;
      return x.at(from);
    };
    const Shape shape = node.shape(part);
    node.set_output(node.planner().derive({x.element(), shape, {x}, formula, Recipe::kNone, true}),
                    part);
    first = first + shape[axis];
  }
}

/// A kernel can read only so many buffers, so long lists are joined a few at a time.
Operand joined(Planner& planner, std::span<const Operand> list, int axis, Shape shape) {
  constexpr size_t kMostParts = 4;
  const size_t group = (list.size() + kMostParts - 1) / kMostParts;
  std::vector<Operand> parts;
  for (size_t first = 0; first < list.size(); first += group) {
    const std::span<const Operand> some = list.subspan(first, std::min(group, list.size() - first));
    Shape part = shape;
    part[axis] = 0;
    for (const Operand& operand : some) {
      part[axis] = part[axis] + operand.shape()[axis];
    }
    parts.push_back(some.size() == 1 ? some[0] : joined(planner, some, axis, part));
  }
  const auto formula = [=](const Index& index) -> Expr {
    Variable result(convert(parts[0].type(), 0));
    Coordinates from = index.coordinates;
    for (const Operand& part : parts) {
      const Expr length = part.shape()[axis];
      when(from[axis] >= 0 && from[axis] < length, [&] { result = part.at(from); });
      from[axis] = from[axis] - length;
    }
    return result;
  };
  return planner.derive({parts[0].element(), std::move(shape), parts, formula});
}

void lower_concat(const Node& node) {
  std::vector<Operand> parts;
  for (size_t position = 0; position < node.input_count(); ++position) {
    parts.push_back(node.input(position));
  }
  const int axis = resolve_axis(node.attributes().integer("axis"), parts[0].rank());
  node.set_output(joined(node.planner(), parts, axis, node.shape()));
}

enum class Border { kConstant, kReflect, kEdge, kWrap };

/// The place inside an axis whose element a border repeats.
Expr folded_inside(Border border, Expr place, Expr size) {
  if (border == Border::kReflect) {
    const Expr period = max(2 * size - 2, 1);
    const Expr phase = abs(place) % period;
    return min(phase, period - phase);
  }
  if (border == Border::kWrap) {
    const Expr phase = abs(place) % size;
    return choose(place < 0 && phase != 0, size - phase, phase);
  }
  return border == Border::kEdge ? clipped(place, 0, size - 1) : place;
}

void lower_pad(const Node& node) {
  const Operand x = node.input(0);
  const std::optional<Operand> filler = node.optional_input(2);
  const auto border =
      node.attributes().choice<Border>("mode", {"constant", "reflect", "edge", "wrap"});
  const Late<int64_t> pads = node.late<int64_t>(1);
  const Late<int64_t> axes = node.late<int64_t>(3);
  const Shape shape = node.shape();
  // Negative pads crop, and the border then repeats what is left.
  Shape before;
  Shape after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (Shape* side : {&before, &after}) {
      side->push_back(
          Size::folded([=, rank = x.rank(), is_after = side == &after](const Binding& binding) {
            const std::vector<int64_t> amounts = pads(binding);
            const size_t count = amounts.size() / 2;
            const std::optional<size_t> entry = entry_for(axis, rank, axes(binding), count);
            return entry ? amounts[*entry + (is_after ? count : 0)] : 0;
          }));
    }
  }
  node.derive(given({x, filler}), [=](const Index& index) {
    Coordinates from = index.coordinates;
    Expr is_inside = Expr::boolean(true);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!before[axis].is(0) || !after[axis].is(0)) {
        const Expr first = max(-Expr(before[axis]), 0);
        const Expr size = x.shape()[axis] - first + min(after[axis], 0);
        const Expr place = folded_inside(border, from[axis] - max(before[axis], 0), max(size, 1));
        is_inside = is_inside && place >= 0 && place < size;
        from[axis] = first + place;
      }
    }
    const auto inside = [&] { return x.at(from); };
    const Expr zero = convert(x.type(), 0);  // An empty filler stands for it too.
    const auto given_filler = [&] { return filler->at_flat(0); };
    return when(is_inside, inside,
                filler ? when(Expr(filler->count()) > 0, given_filler, zero) : zero);
  });
}

void lower_triangle(const Node& node) {
  const Operand x = node.input(0);
  const std::optional<Operand> diagonal = node.optional_input(1);
  const bool is_upper = node.attributes().flag("upper", true);
  node.derive(given({x, diagonal}), [=](const Index& index) {
    const auto end = index.coordinates.end();
    const Expr offset = convert(Type::kI64, end[-1] - end[-2]);
    const Expr limit = convert(Type::kI64, diagonal ? diagonal->at_flat(0) : 0);
    return choose(is_upper ? offset >= limit : offset <= limit, x.at(index), 0);
  });
}

void lower_range(const Node& node) {
  node.attributes().ignore({"stash_type"});
  const Operand start = node.input(0);
  const Operand step = node.input(2);
  node.view({start, step}, [=](const Index& index) {
    return sum(start.at_flat(0), product(convert(step.type(), index.flat), step.at_flat(0)));
  });
}

void lower_constant_of_shape(const Node& node) {
  if (const HostValue* value = node.attributes().tensor("value")) {
    node.set_output(repeated(node.planner(), *value, node.shape()));
  } else {
    node.view({}, [](const Index&) { return Expr(0); });
  }
}

}  // namespace

Operand reshaped(Planner& planner, const Operand& operand, const Shape& shape) {
  if (const Memory* memory = operand.memory()) {
    return {operand.element(), shape, *memory};
  }
  const auto formula = [=](const Index& index) { return operand.at_flat(index.flat); };
  return planner.derive({operand.element(), shape, {operand}, formula, Recipe::kAll});
}

Operand transposed(Planner& planner, const Operand& operand, const std::vector<int64_t>& order) {
  Shape shape;
  for (const int64_t axis : order) {
    shape.push_back(operand.shape()[resolve_axis(axis, operand.rank())]);
  }
  const auto formula = [=](const Index& index) {
    Coordinates from = index.coordinates;
    for (size_t axis = 0; axis < order.size(); ++axis) {
      from[resolve_axis(order[axis], operand.rank())] = index.coordinates[axis];
    }
    return operand.at(from);
  };
  return planner.derive({operand.element(), shape, {operand}, formula, Recipe::kNone, true});
}

OperatorTable movement_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"Reshape", lower_reshape},
      {"Flatten", lower_reshape},
      {"Squeeze", lower_reshape},
      {"Unsqueeze", lower_reshape},
      {"Transpose", lower_transpose},
      {"Expand", lower_expand},
      {"Tile", lower_tile},
      {"DepthToSpace", lower_depth_to_space},
      {"Slice", lower_slice},
      {"Split", lower_split},
      {"Concat", lower_concat},
      {"Pad", lower_pad},
      {"Trilu", lower_triangle},
      {"Range", lower_range},
      {"ConstantOfShape", lower_constant_of_shape},
  });
  return kTable;
}

}  // namespace ferrule::gpu
