#include "ops/reduce/strips.h"

#include "support/integers.h"

namespace ferrule {

void for_each_strip(Team& team, const Shape& shape, int64_t axis, int64_t cost,
                    FunctionRef<void(const Strip&)> body, int64_t widest) {
  const AxisSplit split = split_at(shape, resolve_axis(axis, shape.size()));
  const int64_t across = ceil_div(split.inner, widest);
  const int64_t strip_cost = cost * split.length * std::min(split.inner, widest);
  team.for_range(split.outer * across, strip_cost, [&](int64_t begin, int64_t end) {
    int64_t outer = begin / across;
    int64_t column = begin % across * widest;
    for (int64_t strip = begin; strip < end; ++strip) {
      body({.first_line = outer * split.inner + column,
            .width = std::min(widest, split.inner - column),
            .length = split.length,
            .start = outer * split.length * split.inner + column,
            .stride = split.inner});
      column += widest;
      if (column >= split.inner) {
        column = 0;
        ++outer;
      }
    }
  });
}

}  // namespace ferrule
