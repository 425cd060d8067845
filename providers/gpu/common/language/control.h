#pragma once

#include <cstdint>
#include <vector>

#include "language/expr.h"
#include "support/function_ref.h"

// Variables, shared memory and control flow.

namespace ferrule::gpu {

/// Which thread of its group this is, and which group of the launch.
Expr thread_index();
Expr group_index();

/// Converting it to an `Expr` reads it, and assigning to it writes it.
class Variable {
 public:
  explicit Variable(Expr initial);
  Variable(const Variable&) = default;
  Variable& operator=(const Variable&) = delete;

  Variable& operator=(Expr value);
  void operator+=(Expr value) { *this = *this + value; }
  operator Expr() const;

 private:
  Expr place_;
};

/// They are float32.
std::vector<Variable> zeroed_variables(int64_t count);

/// An array that the threads of a group share. They see each other's writes after a `barrier`.
class SharedArray {
 public:
  SharedArray(Type type, int64_t length);

  Expr operator[](Expr index) const;
  void set(Expr index, Expr value) const;

 private:
  Expr place_;
};

/// Every thread of the group must come to it.
void barrier();

void when(Expr condition, FunctionRef<void()> body);

/// What `value` gives if the condition holds, and only then is it computed.
Expr when(Expr condition, FunctionRef<Expr()> value, Expr otherwise);

/// Runs `body` for the int32s from `begin` on that are under `end`.
void loop(Expr begin, Expr end, Expr step, FunctionRef<void(Expr)> body);

inline void loop(Expr count, FunctionRef<void(Expr)> body) {
  loop(0, count, 1, body);
}

}  // namespace ferrule::gpu
