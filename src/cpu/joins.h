#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/program.h"

namespace ferrule::cpu {

/// Where a slot lies inside the result of a concatenation, if it is made there.
struct Inset {
  size_t whole = Program::kNoSlot;
  size_t offset = 0;   ///< In bytes.
  int64_t stride = 0;  ///< For `Geometry::output_stride`.

  explicit operator bool() const { return whole != Program::kNoSlot; }
};

/// An inset for each slot. A part is made in its place if nothing else reads it, and it is either
/// one stretch of the whole, or columns of it whose kernel takes a stride. `is_view` says of an
/// instruction that it makes nothing.
std::vector<Inset> find_insets(const Program& program, std::span<const Shape> slot_shapes,
                               FunctionRef<bool(const Program::Instruction&)> is_view);

}  // namespace ferrule::cpu
