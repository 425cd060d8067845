#pragma once

#include <span>
#include <string>
#include <string_view>

#include "diagnose/trial.h"

namespace ferrule::conformance {

/// A small graph, in a notation that also names it in reports. Nodes are parted by " | ". Each is
/// an operator, then its inputs, then its attributes:
///
///   x[n,3]  an input of the case's element type; `n` is a size that varies
///   w[3]    a weight: in one form of the case a constant, in another an input
///   p, v    as x and w, but positive        b, k  an input of bools, or of indices below 3
///   z       as x, but from 0.01 to 200 in size, where x stays within 2
///   {1,2}   a constant list, of int64 or with points of float32
///   2, 0.5  a constant scalar, of int64 or with a point of the case's type
///   #0      the result of the first node    _     an input that is left out
///   axis=1, alpha=0.5, pads={1,1}, mode=edge; outputs=2 gives the node's number of outputs
struct Case {
  std::string_view graph;
  ElementSet types = kFloat32Only;
};

std::span<const Case> cases();

/// One way to put a case to a provider.
struct Form {
  std::string_view graph;
  ElementType element = ElementType::kFloat32;
  bool is_static = false;  ///< Whether `n` is declared to be `kStaticSize`.
  bool has_constant_weights = true;

  static constexpr int64_t kStaticSize = 3;

  std::string name() const;
  std::string model() const;

  /// They depend on nothing but the form and the arguments.
  NamedData inputs(int64_t n, uint32_t seed) const;

  Tolerance tolerance() const;
};

/// Every form of every case.
std::vector<Form> forms();

}  // namespace ferrule::conformance
