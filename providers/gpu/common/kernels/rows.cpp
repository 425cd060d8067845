#include "kernels/rows.h"

#include <algorithm>
#include <utility>

#include "language/control.h"

namespace ferrule::gpu {
namespace {

/// A thread alone takes a short row, or a middling one whose neighbours lie beside it. A warp's 32
/// take one of up to 1,024 elements. A row of unknown length may be a vocabulary.
int crew_size(const Rows& rows) {
  constexpr int kWarp = 32;
  const int64_t length = rows.length().known().value_or(INT64_MAX);
  if (!rows.is_together()) {
    return length <= 256 ? 1 : kWarp;
  }
  return length <= 16 ? 1 : length <= 1024 ? kWarp : kThreads;
}

}  // namespace

Rows::Rows(Shape shape, std::vector<bool> is_along)
    : shape_(std::move(shape)), is_along_(std::move(is_along)) {
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    (is_along_[axis] ? inner_ : outer_).push_back(shape_[axis]);
  }
  count_ = count_of(outer_);
  length_ = count_of(inner_);
}

Rows Rows::along(const Shape& shape, int axis) {
  std::vector<bool> is_along(shape.size());
  is_along.at(axis) = true;
  return {shape, is_along};
}

Rows Rows::from(const Shape& shape, int first_axis) {
  std::vector<bool> is_along(first_axis, false);
  is_along.resize(shape.size(), true);
  return {shape, is_along};
}

bool Rows::is_together() const {
  return std::is_sorted(is_along_.begin(), is_along_.end());
}

Index Rows::index(Expr row, Expr position) const {
  const Coordinates outer = Index(outer_, row).coordinates;
  const Coordinates inner = Index(inner_, position).coordinates;
  Coordinates coordinates;
  auto next_outer = outer.begin();
  auto next_inner = inner.begin();
  for (const bool is_along : is_along_) {
    coordinates.push_back(is_along ? *next_inner++ : *next_outer++);
  }
  Index index(shape_, coordinates);
  if (is_together()) {
    index.flat = row * length_ + position;  // The same, with no division.
  }
  return index;
}

Crew::Crew(const Rows& rows, int size)
    : rows_(rows),
      size_(size),
      seat_(thread_index() % size),
      row_(group_index() * (kThreads / size) + thread_index() / size),
      is_real_(row_ < rows.count()) {}

void Crew::for_each(FunctionRef<void(Expr)> body) const {
  loop(seat_, choose(is_real_, rows_.length(), 0), size_, body);
}

void Crew::once(FunctionRef<void()> body) const {
  when(is_real_ && seat_ == 0, body);
}

Crew::Tuple Crew::reduce_tuples(const Tuple& empty, FunctionRef<Tuple(Expr)> term,
                                Merge merge) const {
  std::vector<Variable> totals(empty.begin(), empty.end());
  const auto absorb = [&](const Tuple& other) {
    const Tuple merged = merge(Tuple(totals.begin(), totals.end()), other);
    for (size_t part = 0; part < totals.size(); ++part) {
      totals[part] = merged[part];
    }
  };
  for_each([&](Expr position) { absorb(term(position)); });
  if (size_ == 1) {
    return {totals.begin(), totals.end()};
  }

  std::vector<SharedArray> shared;
  for (const Expr& part : empty) {
    shared.emplace_back(part.type(), kThreads);
  }
  const Expr thread = thread_index();
  const auto publish = [&] {
    for (size_t part = 0; part < shared.size(); ++part) {
      shared[part].set(thread, totals[part]);
    }
  };
  const auto published_by = [&](Expr other) {
    Tuple parts;
    for (const SharedArray& array : shared) {
      parts.push_back(array[other]);
    }
    return parts;
  };
  publish();
  barrier();
  for (int half = size_ / 2; half > 0; half /= 2) {
    when(seat_ < half, [&] {
      absorb(published_by(thread + half));
      publish();
    });
    barrier();
  }
  Tuple result = published_by(thread - seat_);
  barrier();  // In a loop, the next turn writes the arrays again.
  return result;
}

Expr Crew::reduce(Expr empty, FunctionRef<Expr(Expr)> term, Expr (*merge)(Expr, Expr)) const {
  return reduce_tuples(
      {empty}, [&](Expr position) { return Tuple{term(position)}; },
      [&](const Tuple& a, const Tuple& b) { return Tuple{merge(a[0], b[0])}; })[0];
}

void for_each_row(Planner& planner, const Rows& rows, FunctionRef<void(const Crew&)> body) {
  const int size = crew_size(rows);
  planner.launch(kThreads, groups_of(rows.count(), kThreads / size),
                 [&] { body(Crew(rows, size)); });
}

Operand produce_by_rows(Planner& planner, Element element, const Shape& shape,
                        std::vector<Operand> sources, const Rows& rows,
                        std::function<void(const Crew&, const Sink&)> body) {
  const auto producer = [&planner, rows, body = std::move(body)](const Sink& sink) {
    for_each_row(planner, rows, [&](const Crew& crew) { body(crew, sink); });
  };
  return planner.produce(element, shape, std::move(sources), producer);
}

}  // namespace ferrule::gpu
