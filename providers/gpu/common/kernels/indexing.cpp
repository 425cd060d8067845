// Operators whose data say where to read or write. An index that is out of range fails the run, and
// no memory is touched for it.

#include <array>

#include "kernels/table.h"
#include "language/control.h"

namespace ferrule::gpu {
namespace {

constexpr std::string_view kOutOfRange = "an index is out of range";

Expr element_if(Expr is_valid, const Operand& data, const Coordinates& from) {
  const auto read = [&] { return data.at(from); };
  return when(is_valid, read, convert(data.type(), 0));
}

void lower_gather(const Node& node) {
  const Operand data = node.input(0);
  const Operand indices = node.input(1);
  const int axis = resolve_axis(node.attributes().integer("axis"), data.rank());
  const Fault fault = node.fault(kOutOfRange);
  node.derive({data, indices}, [=](const Index& index) {
    Coordinates from = index.coordinates;
    const auto first = from.begin() + axis;
    const Expr given = indices.at(Coordinates(first, first + indices.rank()));
    const Expr place = fault.checked_index(given, data.shape()[axis]);
    from.insert(from.erase(first, first + indices.rank()), place);
    return element_if(place >= 0, data, from);
  });
}

void lower_gather_elements(const Node& node) {
  const Operand data = node.input(0);
  const Operand indices = node.input(1);
  const int axis = resolve_axis(node.attributes().integer("axis"), data.rank());
  const Fault fault = node.fault(kOutOfRange);
  node.derive({data, indices}, [=](const Index& index) {
    Coordinates from = index.coordinates;
    from[axis] = fault.checked_index(indices.at(index), data.shape()[axis]);
    return element_if(from[axis] >= 0, data, from);
  });
}

void lower_gather_nd(const Node& node) {
  const Operand data = node.input(0);
  const Operand indices = node.input(1);
  const int64_t batch_axes = node.attributes().integer("batch_dims");
  const int64_t depth = fixed_size(indices.shape().back(), "the length of an index");
  const Fault fault = node.fault(kOutOfRange);
  node.planner().settle(indices);
  node.derive({data, indices}, [=](const Index& index) {
    const auto first = index.coordinates.begin();
    const auto inner = first + indices.rank() - 1;
    Coordinates from(first, first + batch_axes);
    Expr is_valid = Expr::boolean(true);
    for (int64_t part = 0; part < depth; ++part) {
      Coordinates entry(first, inner);
      entry.emplace_back(part);
      from.push_back(fault.checked_index(indices.at(entry), data.shape()[from.size()]));
      is_valid = is_valid && from.back() >= 0;
    }
    from.insert(from.end(), inner, index.coordinates.end());
    return element_if(is_valid, data, from);
  });
}

/// Where the host gives the cache itself as the output, only the new rows are written.
void lower_tensor_scatter(const Node& node) {
  Planner& planner = node.planner();
  const Operand update = node.input(1);
  const std::optional<Operand> starts = node.optional_input(2);
  const int axis = resolve_axis(node.attributes().integer("axis", -2), update.rank());
  node.attributes().choice<int>("mode", {"linear"});
  const Fault fault = node.fault("the update does not fit in the cache at its write index");
  const Operand cache = node.stored_output();
  planner.copy_unless_in_place(node.input(0), *cache.memory());

  // As a formula, this takes the update's own formula into the kernel, within the planner's limits.
  const auto pass_on = [=](const Index& index) { return update.at(index); };
  const Operand rows =
      planner.derive({update.element(), update.shape(), given({update, starts}), pass_on});
  const Size places = cache.shape()[axis] - update.shape()[axis] + 1;
  planner.for_each(update.count(), [&](Expr position) {
    const Index index(update.shape(), position);
    Coordinates to = index.coordinates;
    const Expr start = starts ? fault.checked_index(starts->at_flat(to[0]), places, false) : 0;
    to[axis] = to[axis] + start;
    when(start >= 0, [&] { cache.memory()->store(Index(cache.shape(), to).flat, rows.at(index)); });
  });
  node.set_output(cache);
}

void lower_rotary_embedding(const Node& node) {
  const Operand x = float_input(node, 0);
  const Operand cosines = node.input(1);
  const Operand sines = node.input(2);
  const std::optional<Operand> positions = node.optional_input(3);
  const bool is_interleaved = node.attributes().flag("interleaved");
  const int64_t heads = node.attributes().integer("num_heads");
  node.attributes().ignore({"rotary_embedding_dim"});
  const Size head_size = x.rank() == 4 ? x.shape()[3] : x.shape()[2] / heads;
  const Size pairs = cosines.shape().back();
  const Fault fault = node.fault("a position is outside the tables of angles");
  node.planner().settle(x);

  const auto formula = [=](const Index& index) {
    const Expr batch = index.coordinates[0];
    const Expr row = index.coordinates[x.rank() - 2];
    const Expr column = index.coordinates.back() % head_size;
    const Expr is_second = is_interleaved ? (column & 1) == 1 : column >= pairs;
    const Expr pair = is_interleaved ? column >> 1 : choose(is_second, column - pairs, column);
    const Expr distance = is_interleaved ? Expr(1) : Expr(pairs);
    const Shape tokens = {x.shape()[0], x.shape()[x.rank() - 2]};
    Expr position = 0;
    if (positions) {
      const Expr given = positions->broadcast_at(tokens, Index(tokens, Coordinates{batch, row}));
      position = fault.checked_index(given, cosines.shape()[0], false);
    }
    const auto angle = [&](const Operand& table) {
      const Shape all = {tokens[0], tokens[1], pairs};
      return positions ? table.at(Coordinates{position, pair})
                       : table.broadcast_at(all, Index(all, Coordinates{batch, row, pair}));
    };
    const Expr own = x.at(index);
    const auto turned = [&] {
      Coordinates other = index.coordinates;
      other.back() = other.back() + choose(is_second, -distance, distance);
      const Expr partner = x.at(other);
      return own * angle(cosines) + choose(is_second, partner, -partner) * angle(sines);
    };
    return when(column < 2 * Expr(pairs) && position >= 0, turned, own);
  };
  node.derive(given({x, cosines, sines, positions}), formula);
}

}  // namespace

OperatorTable indexing_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"Gather", lower_gather},
      {"GatherElements", lower_gather_elements},
      {"GatherND", lower_gather_nd},
      {"TensorScatter", lower_tensor_scatter},
      {"RotaryEmbedding", lower_rotary_embedding},
  });
  return kTable;
}

}  // namespace ferrule::gpu
