#pragma once

#include <functional>
#include <vector>

#include "plan/planner.h"

// Kernels that work along some axes of a tensor: reductions, norms, softmax and ranking.

namespace ferrule::gpu {

/// A tensor seen as rows, each of which runs along the chosen axes.
class Rows {
 public:
  Rows(Shape shape, std::vector<bool> is_along);

  static Rows along(const Shape& shape, int axis);
  static Rows from(const Shape& shape, int first_axis);

  const Size& count() const { return count_; }
  const Size& length() const { return length_; }

  /// Whether a row lies together in memory.
  bool is_together() const;

  Index index(Expr row, Expr position) const;

 private:
  Shape shape_;
  std::vector<bool> is_along_;
  Shape outer_;
  Shape inner_;
  Size count_;
  Size length_;
};

/// The threads that share a row.
class Crew {
 public:
  /// Numbers that are reduced together, such as a value and its position.
  using Tuple = std::vector<Expr>;
  using Merge = FunctionRef<Tuple(const Tuple&, const Tuple&)>;

  Crew(const Rows& rows, int size);

  Expr row() const { return row_; }
  Index index(Expr position) const { return rows_.index(row_, position); }

  /// Shares out the positions of the row.
  void for_each(FunctionRef<void(Expr position)> body) const;

  /// Has one of them do it.
  void once(FunctionRef<void()> body) const;

  /// Merges a term for each position, in an order that follows from the shape, and gives all the
  /// threads the result. All threads of the group must come to it.
  Tuple reduce_tuples(const Tuple& empty, FunctionRef<Tuple(Expr position)> term,
                      Merge merge) const;
  Expr reduce(Expr empty, FunctionRef<Expr(Expr position)> term, Expr (*merge)(Expr, Expr)) const;

 private:
  const Rows& rows_;
  int size_;
  Expr seat_;
  Expr row_;
  Expr is_real_;  // The last group may have crews to spare.
};

/// The elements of a crew's row.
struct Row {
  Expr operator()(Expr position) const { return x.at(crew.index(position)); }

  const Crew& crew;
  const Operand& x;
  const Size& length;
};

/// Adds a step in which a crew does `body` for each row.
void for_each_row(Planner& planner, const Rows& rows, FunctionRef<void(const Crew&)> body);

/// The result of such a step.
Operand produce_by_rows(Planner& planner, Element element, const Shape& shape,
                        std::vector<Operand> sources, const Rows& rows,
                        std::function<void(const Crew&, const Sink&)> body);

}  // namespace ferrule::gpu
