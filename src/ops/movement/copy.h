#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/team.h"
#include "graph/fact.h"

namespace ferrule {

/// Where the elements of a box lie in a tensor, in elements. Strides may be zero or negative.
struct Strided {
  Shape strides;
  int64_t offset = 0;
};

/// Copies a box of `shape` between tensors of one element type. They may be the same tensor if the
/// two boxes do not overlap.
void copy_box(Team& team, const Shape& shape, const Tensor& source, const Strided& from,
              const Tensor& target, const Strided& to);

/// Copies all of `source` to `target`, which is as large.
void copy_all(Team& team, const Tensor& source, const Tensor& target);

/// Sets every element of a box, or of a whole tensor, to the first element of `value`.
void fill_box(Team& team, const Shape& shape, const Tensor& value, const Tensor& target,
              const Strided& to);
void fill_all(Team& team, const Tensor& value, const Tensor& target);

/// A scalar whose bits are all zero: 0, false or the empty string. It must not be written to.
Tensor zero_of(ElementType element);

/// A box of an input that, read in row-major order, is an operator's whole output.
struct Reading {
  Shape shape;
  Strided from;

  void copy(Team& team, const Tensor& input, const Tensor& output) const;

  /// What `copy` would make of the input's integers, if they are known and the result is small.
  std::optional<Dims> contents(const Fact& input) const;
};

/// Copies items of `kBytes`, which the compiler does in one move.
template <size_t kBytes>
struct FixedCopier {
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, kBytes); }
};

/// Copies items of three bytes or more. A short one takes two overlapping moves and no call.
struct SizedCopier {
  static constexpr size_t kMostInline = 64;

  size_t bytes;

  [[gnu::always_inline]] void operator()(std::byte* to, const std::byte* from) const {
    if (bytes > kMostInline) {
      std::memcpy(to, from, bytes);
    } else if (bytes >= 32) {
      both_ends<32>(to, from);
    } else if (bytes >= 16) {
      both_ends<16>(to, from);
    } else if (bytes >= 8) {
      both_ends<8>(to, from);
    } else if (bytes >= 4) {
      both_ends<4>(to, from);
    } else {
      both_ends<2>(to, from);
    }
  }

  template <size_t kBytes>
  void both_ends(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
  }
};

/// Calls `body(copier)` with the quickest copier for items of `bytes`, which is not zero.
template <typename Body>
void with_copier(size_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(FixedCopier<1>());
    case 2: return body(FixedCopier<2>());
    case 4: return body(FixedCopier<4>());
    case 8: return body(FixedCopier<8>());
    default: return body(SizedCopier{bytes});
  }
}

}  // namespace ferrule
