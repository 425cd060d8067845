#pragma once

#include <cstdint>

#include "language/expr.h"
#include "support/function_ref.h"

// Tensors' element types, and how they lie in memory, which kernels reach only as 32-bit words.

namespace ferrule::gpu {

using Element = ferrule_element_type;

/// These throw for a type that the kernels do not have.
Type type_of(Element element);  ///< What it is computed as.
int bytes_of(Element element);

/// The type of 32 or 64 bits in which a tensor is kept between kernels. Threads cannot write parts
/// of one word, so narrower types are only for inputs, weights and outputs.
Element widened(Element element);

/// An element of a tensor, given how to read its words.
Expr decode(Element element, FunctionRef<Expr(Expr)> word_at, Expr index);

/// The bits of a number as an element of up to 32, in the low part of a word.
Expr encode(Element element, Expr value);

/// A number as the element type would hold it: rounded or wrapped.
Expr fitted(Element element, Expr value);

/// A tensor's memory, as kernels see it.
struct Memory {
  BufferUse use;
  Element format;

  Expr word(Expr index) const;
  void set_word(Expr index, Expr bits) const;

  Expr load(Expr index) const;
  /// Only for a format that is not narrow.
  void store(Expr index, Expr value) const;
};

}  // namespace ferrule::gpu
