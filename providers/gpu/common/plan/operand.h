#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "plan/elements.h"

namespace ferrule::gpu {

using Coordinates = std::vector<Expr>;

/// An element's place in a tensor, in both forms. The one that nothing uses is never printed.
struct Index {
  Index(const Shape& shape, Expr position);
  Index(const Shape& shape, Coordinates places);

  Coordinates coordinates;
  Expr flat;
};

/// Where a kernel puts the elements of its result.
struct Sink {
  std::function<void(const Index&, Expr)> write;
  /// Set if writing is no more than storing there.
  std::optional<Memory> memory;
};

/// A tensor of the partition. Fusion comes from leaving it out of memory for as long as possible:
///
/// - A *formula* says how to compute any element from other operands. It becomes part of the kernel
///   that reads it. Element-wise operators and those that move data are formulas.
/// - A *result* has a kernel of its own, which is written only once it is known where the elements
///   go. Formulas that take them one for one run in that kernel, as its epilogue.
/// - A *stored* operand is in memory. The planner turns the other two into this where it must.
///
/// Copies refer to the same tensor.
class Operand {
 public:
  using Formula = std::function<Expr(const Index&)>;
  using Producer = std::function<void(const Sink&)>;

  Operand(Element element, Shape shape, Memory memory);

  Element element() const { return state_->element; }
  Type type() const { return type_of(element()); }
  const Shape& shape() const { return state_->shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  Size count() const { return count_of(shape()); }

  /// Null unless it is stored.
  const Memory* memory() const { return state_->memory ? &*state_->memory : nullptr; }

  Expr at(const Index& index) const;
  Expr at(Coordinates coordinates) const { return at(Index(shape(), std::move(coordinates))); }
  Expr at_flat(Expr position) const { return at(Index(shape(), position)); }

  /// The element that broadcasting to a wider shape puts at an index of that.
  Expr broadcast_at(const Shape& wider, const Index& index) const;

 private:
  friend class Planner;

  struct State {
    Element element;
    Shape shape;
    std::optional<Memory> memory;
    Formula formula;
    Producer producer;
    std::vector<Operand> sources;
    bool is_cheap = false;
    /// While a result's epilogue is being written, the element that it has made.
    std::optional<Expr> made;
  };

  explicit Operand(State state) : state_(std::make_shared<State>(std::move(state))) {}

  std::shared_ptr<State> state_;
};

}  // namespace ferrule::gpu
