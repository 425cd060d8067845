#pragma once

#include <functional>
#include <string_view>
#include <vector>

// Kernels over plain pointers and sizes. What holds for all of them:
//
// - Sizes and strides count elements. Any size may be zero.
// - Inputs and outputs need only the alignment of an element, and nothing outside them is touched.
//   They do not overlap, unless a contract allows it.
// - The caller supplies all memory. Packed weights and scratch are aligned to `kAlignment`. Scratch
//   holds nothing between calls. Packed weights suit only the `Kernels` that packed them.
// - A result is the same bit for bit whatever the size of the team. NaN propagates.

namespace ferrule::kernels {

struct Primitives;
struct IntegerPrimitives;

/// The kernels as compiled for one instruction set.
struct Kernels {
  std::string_view name;
  const Primitives& simd;
  const IntegerPrimitives& integers;

  /// Whether one instruction sums the products of four bytes, which then far outrun floats.
  bool has_dot_products() const;

  /// Whether products of bytes outrun those of floats at all, if not Winograd's method.
  bool has_quick_integers() const;
};

/// The instruction sets that this machine can run, fastest first. On x86-64 they are among
/// "avx512-vnni", "avx512", "avx2-vnni", "avx2", "ssse3" and "baseline", and on aarch64 "neon-dot"
/// and "neon".
std::vector<std::reference_wrapper<const Kernels>> available_kernels();

/// The instruction set of that name, in any letter case. Throws if this machine cannot run it.
const Kernels& kernels_named(std::string_view name);

/// The instruction set that FERRULE_ISA names, or else the fastest. The first call that succeeds
/// settles it for the process.
const Kernels& active_kernels();

}  // namespace ferrule::kernels
