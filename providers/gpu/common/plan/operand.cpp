#include "plan/operand.h"

#include <algorithm>
#include <utility>

#include "language/functions.h"

namespace ferrule::gpu {
namespace {

Expr flatten(const Shape& shape, const Coordinates& coordinates) {
  Expr position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

Coordinates unflatten(const Shape& shape, Expr position) {
  Coordinates coordinates(shape.size(), 0);
  const auto is_one = [](const Size& size) { return size.is(1); };
  const size_t outermost = std::ranges::find_if_not(shape, is_one) - shape.begin();
  for (size_t axis = shape.size(); axis-- > outermost;) {
    coordinates[axis] = axis == outermost ? position : position % shape[axis];
    position = position / shape[axis];
  }
  return coordinates;
}

}  // namespace

Index::Index(const Shape& shape, Expr position)
    : coordinates(unflatten(shape, position)), flat(position) {}

Index::Index(const Shape& shape, Coordinates places)
    : coordinates(std::move(places)), flat(flatten(shape, coordinates)) {}

Operand::Operand(Element element, Shape shape, Memory memory)
    : Operand(State{element, std::move(shape), memory}) {}

Expr Operand::at(const Index& index) const {
  if (state_->memory) {
    return convert(type(), state_->memory->load(index.flat));
  }
  return state_->producer ? state_->made.value() : convert(type(), state_->formula(index));
}

Expr Operand::broadcast_at(const Shape& wider, const Index& index) const {
  if (is_same(shape(), wider)) {
    return at(index);
  }
  Coordinates coordinates;
  for (size_t axis = wider.size() - shape().size(); const Size& size : shape()) {
    const Expr place = index.coordinates[axis];
    const bool is_whole = size.known() || is_same(size, wider[axis]);
    coordinates.push_back(size.is(1) ? Expr(0) : is_whole ? place : min(place, Expr(size) - 1));
    ++axis;
  }
  return at(std::move(coordinates));
}

}  // namespace ferrule::gpu
