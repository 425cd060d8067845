#include "diagnose/verify/reduce.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <iterator>
#include <utility>

namespace ferrule::verification {

size_t least_count(size_t most, FunctionRef<bool(size_t)> holds) {
  size_t too_few = 0;
  while (most - too_few > 1) {
    const size_t middle = too_few + (most - too_few) / 2;
    (holds(middle) ? most : too_few) = middle;
  }
  return most;
}

Indices reduce(Indices items, FunctionRef<bool(const Indices&)> holds) {
  const auto first = [&](size_t count) { return Indices(items.begin(), items.begin() + count); };
  const auto last = [&](size_t count) { return Indices(items.end() - count, items.end()); };
  items = first(least_count(items.size(), [&](size_t count) { return holds(first(count)); }));
  items = last(least_count(items.size(), [&](size_t count) { return holds(last(count)); }));
  if (items.size() <= 2) {
    return items;
  }
  // Both ends are needed. What lies between is left out in ever smaller pieces.
  std::deque<Indices> pieces = {Indices(items.begin() + 1, items.end() - 1)};
  for (size_t left = 4 * std::bit_width(items.size()); left > 0 && !pieces.empty(); --left) {
    const Indices piece = std::move(pieces.front());
    pieces.pop_front();
    if (Indices rest = without(items, piece); holds(rest)) {
      items = std::move(rest);
    } else if (piece.size() > 1) {
      pieces.emplace_back(piece.begin(), piece.begin() + piece.size() / 2);
      pieces.emplace_back(piece.begin() + piece.size() / 2, piece.end());
    }
  }
  return items;
}

Indices united(const Indices& a, const Indices& b) {
  Indices result;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Indices without(const Indices& a, const Indices& b) {
  Indices result;
  std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

}  // namespace ferrule::verification
