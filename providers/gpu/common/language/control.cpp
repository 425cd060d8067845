#include "language/control.h"

namespace ferrule::gpu {
namespace {

Expr declare_variable(Expr initial) {
  if (initial.type() == Type::kI64) {
    return Expr::wide(declare_variable(initial.low()), declare_variable(initial.high()));
  }
  return {initial.type(), emit(Statement::kVariable, initial.type(), "$0", {initial})};
}

Expr declare_shared(Type type, int64_t length) {
  if (type == Type::kI64) {
    return Expr::wide(declare_shared(Type::kU32, length), declare_shared(Type::kU32, length));
  }
  return {type, Kernel::current().add({Statement::kShared, type, {}, {}, length})};
}

/// `text` is how to reach it from the place, $0, and an index, $1.
Expr read_place(const std::string& text, Expr place, Expr index) {
  if (place.type() == Type::kI64) {
    return Expr::wide(read_place(text, place.low(), index), read_place(text, place.high(), index));
  }
  return compute(place.type(), text, {place, index});
}

void write_place(const std::string& text, Expr place, Expr index, Expr value) {
  value = value.literal() ? convert(place.type(), value) : value;
  if (place.type() == Type::kI64) {
    write_place(text, place.low(), index, value.low());
    write_place(text, place.high(), index, value.high());
  } else {
    emit(Statement::kStore, place.type(), text + " = $2", {place, index, value});
  }
}

}  // namespace

Expr thread_index() {
  return compute(Type::kI32, "thread", {});
}

Expr group_index() {
  return compute(Type::kI32, "group", {});
}

Variable::Variable(Expr initial) : place_(declare_variable(initial)) {}

Variable& Variable::operator=(Expr value) {
  write_place("$0", place_, 0, value);
  return *this;
}

Variable::operator Expr() const {
  return read_place("$0", place_, 0);
}

std::vector<Variable> zeroed_variables(int64_t count) {
  const std::vector<Expr> values(count, 0.0);
  return {values.begin(), values.end()};
}

SharedArray::SharedArray(Type type, int64_t length) : place_(declare_shared(type, length)) {}

Expr SharedArray::operator[](Expr index) const {
  return read_place("$0[$1]", place_, index);
}

void SharedArray::set(Expr index, Expr value) const {
  write_place("$0[$1]", place_, index, value);
}

void barrier() {
  Kernel::current().add({Statement::kBarrier});
}

void when(Expr condition, FunctionRef<void()> body) {
  emit(Statement::kIf, Type::kBool, "$0", {condition});
  body();
  Kernel::current().add({Statement::kEnd});
}

Expr when(Expr condition, FunctionRef<Expr()> value, Expr otherwise) {
  Variable result(otherwise);
  when(condition, [&] { result = value(); });
  return result;
}

void loop(Expr begin, Expr end, Expr step, FunctionRef<void(Expr)> body) {
  body({Type::kI32, emit(Statement::kFor, Type::kI32, {}, {begin, end, step})});
  Kernel::current().add({Statement::kEnd});
}

}  // namespace ferrule::gpu
