#pragma once

// What the attributes of RNN, GRU and LSTM ask for.

#include <array>
#include <cstdint>

#include "graph/graph.h"

namespace ferrule {

/// The activation of a gate.
struct GateFunction {
  enum Kind : uint8_t {
    kSigmoid,
    kTanh,
    kRelu,
    kAffine,
    kLeakyRelu,
    kThresholdedRelu,
    kScaledTanh,
    kHardSigmoid,
    kElu,
    kSoftsign,
    kSoftplus,
  };

  /// For float and double.
  template <typename T>
  void apply(T* values, int64_t count) const;

  Kind kind = kTanh;
  float alpha = 0;
  float beta = 0;
};

struct RecurrentSettings {
  enum class Cell { kSimple, kGru, kLstm };
  enum class Direction { kForward, kReverse, kBoth };

  /// All four operators take their inputs in this order, as far as they have them.
  enum Input {
    kX,
    kW,
    kR,
    kBias,
    kLengths,
    kInitialState,
    kInitialCell,
    kPeepholes,
    kWScale,
    kWZero,
    kRScale,
    kRZero,
  };

  explicit RecurrentSettings(const Node& node);

  int64_t directions() const { return direction == Direction::kBoth ? 2 : 1; }

  /// How many blocks of the hidden size the weights hold.
  int64_t gates() const { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }

  Cell cell;
  Direction direction;
  /// Bounds what the gates' activations are given. Infinite if nothing does.
  float clip;
  /// An LSTM's forget gate is one minus its input gate.
  bool couples_gates;
  /// A GRU's reset gate scales the state ahead of the product, and not the result.
  bool resets_before_product;
  /// The weights are 8-bit, and whatever they multiply is rounded to 8 bits too.
  bool is_quantized;
  /// For each direction, the standard's f, g and h.
  std::array<std::array<GateFunction, 3>, 2> functions;
};

}  // namespace ferrule
