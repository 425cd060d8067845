#pragma once

#include <span>
#include <string_view>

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

/// The kernels as compiled for one instruction set.
struct Kernels {
  std::string_view name;
  const Primitives& simd;
};

/// The instruction sets that this machine can run, fastest first: some tail of "avx512", "avx2",
/// "ssse3" and "baseline" on x86-64, and "neon" on aarch64.
std::span<const Kernels> available_kernels();

/// The instruction set of that name, in any letter case. Throws if this machine cannot run it.
const Kernels& kernels_named(std::string_view name);

/// The instruction set that FERRULE_ISA names, or else the fastest. The first call that succeeds
/// settles it for the process.
const Kernels& active_kernels();

}  // namespace ferrule::kernels
