// ArgMax, ArgMin and TopK.

#include <array>

#include "kernels/rows.h"
#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

/// An order of a row's elements, best first. An entry is a key and a position.
struct Ranking {
  using Entry = Crew::Tuple;

  /// An unsigned number that rises as the element gets better.
  Expr key_of(Expr value) const {
    constexpr uint32_t kSign = 1U << 31;
    Expr key = reinterpret(Type::kU32, value) ^ kSign;
    if (value.type() == Type::kF32) {
      const Expr magnitude = reinterpret(Type::kU32, abs(value));
      key = choose(is_nan(value), ~0U, choose(key >= kSign, kSign + magnitude, kSign - magnitude));
    }
    return is_largest_best ? key
                           : choose(is_nan(value) && Expr::boolean(is_nan_best), ~0U, key ^ ~0U);
  }

  Expr precedes(const Entry& a, const Entry& b) const {
    return choose(a[0] == b[0], is_last_best ? a[1] > b[1] : b[1] > a[1], a[0] > b[0]);
  }

  /// The best entry of those that come after `previous`, or of all if that has no position yet.
  Entry best_after(const Row& row, const Entry& previous) const {
    const Entry worst = {0U, is_last_best ? -1 : INT32_MAX};
    const auto pick = [](Expr is_first, const Entry& a, const Entry& b) {
      return Entry{choose(is_first, a[0], b[0]), choose(is_first, a[1], b[1])};
    };
    const auto entry_at = [&](Expr position) {
      const Entry entry = {key_of(row(position)), position};
      return pick(previous[1] < 0 || precedes(previous, entry), entry, worst);
    };
    const auto better = [&](const Entry& a, const Entry& b) { return pick(precedes(a, b), a, b); };
    return row.crew.reduce_tuples(worst, entry_at, better);
  }

  bool is_largest_best;
  bool is_nan_best;
  bool is_last_best;
};

/// Float16 is rounded first, so that what are ties on the CPU are ties here.
Operand ranked_input(const Node& node) {
  Operand x = node.input(0);
  decline_unless(x.type() == Type::kF32 || x.type() == Type::kI32,
                 "it ranks only floats and integers of up to 32 bits");
  if (x.element() != FERRULE_FLOAT16) {
    return x;
  }
  const auto rounded = [=](const Index& index) { return fitted(FERRULE_FLOAT16, x.at(index)); };
  return node.planner().derive({x.element(), x.shape(), {x}, rounded, Recipe::kAll});
}

template <bool kIsLargest>
void lower_best_position(const Node& node) {
  const Operand x = ranked_input(node);
  node.attributes().ignore({"keepdims"});
  const Rows rows =
      Rows::along(x.shape(), resolve_axis(node.attributes().integer("axis"), x.rank()));
  const Ranking ranking{kIsLargest, true, node.attributes().flag("select_last_index")};
  const Shape shape = node.shape();
  const auto body = [=](const Crew& crew, const Sink& sink) {
    const Ranking::Entry best = ranking.best_after({crew, x, rows.length()}, {0U, -1});
    crew.once([&] { sink.write({shape, crew.row()}, best[1]); });
  };
  node.set_output(produce_by_rows(node.planner(), FERRULE_INT64, shape, {x}, rows, body));
}

/// It goes through the row once for each result, which suits the few that a search asks for.
void lower_top_k(const Node& node) {
  const Operand x = ranked_input(node);
  const int axis = resolve_axis(node.attributes().integer("axis", -1), x.rank());
  const Ranking ranking{node.attributes().flag("largest", true), false, false};
  node.attributes().ignore({"sorted"});
  const Operand values = node.stored_output(0);
  const Operand positions = node.stored_output(1);
  const Rows rows = Rows::along(x.shape(), axis);
  const Rows results = Rows::along(values.shape(), axis);
  constexpr int64_t kMostResults = 1024;
  decline_unless(results.length().known() <= kMostResults, "it selects too many, and has no sort");
  node.planner().store(x);
  for_each_row(node.planner(), rows, [&](const Crew& crew) {
    const Row row{crew, x, rows.length()};
    Variable key(0U);
    Variable position(-1);
    loop(results.length(), [&](Expr rank) {
      const Ranking::Entry best = ranking.best_after(row, {key, position});
      key = best[0];
      position = best[1];
      crew.once([&] {
        const Expr place = results.index(crew.row(), rank).flat;
        values.memory()->store(place, row(best[1]));
        positions.memory()->store(place, convert(Type::kI64, best[1]));
      });
    });
  });
  node.set_output(values, 0);
  node.set_output(positions, 1);
}

}  // namespace

OperatorTable ranking_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"ArgMax", lower_best_position<true>},
      {"ArgMin", lower_best_position<false>},
      {"TopK", lower_top_k},
  });
  return kTable;
}

}  // namespace ferrule::gpu
