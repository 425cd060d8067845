#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "generate/model/rewrite/probe.h"

namespace ferrule {

/// All that keeps a query from a key in one attention of an exported graph.
struct Masking {
  struct Term {
    enum Kind { kAdded, kKeepsWhereTrue, kKeepsWhereFalse };

    Kind kind;
    const Value* value;
    float factor = 1;  ///< What an added term is multiplied by before the softmax.
  };

  std::vector<Term> terms;
  /// A ferrule.Attention, whose attributes and lengths hide keys too. Or null.
  const Node* fused = nullptr;
};

/// A score this low leaves a key no weight. The oldest exporters use exactly it.
inline constexpr double kHidingScore = -1e4;

/// Shows that in every trial each query sees the keys up to its own and no others, or the last so
/// many of them, and returns that number, or 0 if there is none. Throws if it is not so.
///
/// The first trial has one token, at the end of the context.
int64_t causal_window(const Masking& masking, std::span<const ProbeCase* const> trials);

}  // namespace ferrule
