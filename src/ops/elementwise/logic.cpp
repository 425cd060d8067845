// Comparisons, logic on bools and on bits, and selection.

#include <algorithm>
#include <array>
#include <limits>

#include "ops/elementwise/map.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

struct Equal {
  template <typename T>
  bool operator()(T a, T b) const {
    return a == b;
  }
  bool operator()(StringElement a, StringElement b) const { return a.view() == b.view(); }
};

/// A shift by the width or more, or by a negative amount, shifts every bit out.
class BitShift {
 public:
  explicit BitShift(const Attributes& attributes)
      : direction_(attributes.choice<Direction>("direction", {"LEFT", "RIGHT"})) {
    require(attributes.has("direction"), "attribute \"direction\" is missing");
  }

  template <typename T>
  T operator()(T bits, T amount) const {
    const bool in_range = wrapping(amount) < std::numeric_limits<std::make_unsigned_t<T>>::digits;
    if (direction_ == Direction::kLeft) {
      return in_range ? static_cast<T>(wrapping(bits) << amount) : 0;
    }
    const T all_out = is_negative(bits) ? static_cast<T>(-1) : 0;
    return in_range ? bits >> amount : all_out;
  }

 private:
  enum class Direction { kLeft, kRight };

  Direction direction_;
};

class Where final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.output(0).element = node.input(1).element;
    node.require_element(0, kBools);
    node.require_same_element(1, 3);
    infer_broadcast(node, contents::select);
  }

  void run(RunContext& node) const override {
    dispatch_width(node.input(1).element(), [&]<typename T>() {
      map_elements<T, uint8_t, T, T>(node, {&node.input(0), &node.input(1), &node.input(2)}, kCheap,
                                     [](uint8_t condition, T a, T b) { return condition ? a : b; });
    });
  }
};

constexpr MapOptions kComparable = {.elements = kNumbers | kBools | kStrings, .signless = true};
constexpr MapOptions kLogic = {.elements = kBools};
constexpr MapOptions kBits = {.elements = kIntegers, .signless = true};

}  // namespace

OperatorTable logic_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      map_spec<Equal, kComparable, contents::equal>("Equal"),
      map_spec<kOrdered, contents::less>("Less", [](auto a, auto b) { return a < b; }),
      map_spec<kOrdered, contents::greater>("Greater", [](auto a, auto b) { return a > b; }),
      map_spec<kOrdered, contents::less_or_equal>("LessOrEqual",
                                                  [](auto a, auto b) { return a <= b; }),
      map_spec<kOrdered, contents::greater_or_equal>("GreaterOrEqual",
                                                     [](auto a, auto b) { return a >= b; }),
      map_spec<kLogic, contents::is_zero>("Not", [](uint8_t a) { return a == 0; }),
      map_spec<kLogic, contents::minimum>("And",
                                          [](uint8_t a, uint8_t b) { return std::min(a, b) != 0; }),
      map_spec<kLogic, contents::maximum>("Or", [](uint8_t a, uint8_t b) { return (a | b) != 0; }),
      map_spec<kLogic, contents::differ>("Xor", [](uint8_t a, uint8_t b) { return !a != !b; }),
      map_spec<kBits>("BitwiseNot", [](auto a) { return ~a; }),
      map_spec<kBits>("BitwiseAnd", [](auto a, auto b) { return a & b; }),
      map_spec<kBits>("BitwiseOr", [](auto a, auto b) { return a | b; }),
      map_spec<kBits>("BitwiseXor", [](auto a, auto b) { return a ^ b; }),
      map_spec<BitShift, MapOptions{.elements = kIntegers}>("BitShift"),
      // The elements are those of the choices too, so narrow floats move as they are.
      {.name = "Where",
       .create = make<Where>,
       .inputs = {3, 3},
       .elements = kAnyElement,
       .traits = kElementwise},
  });
  return kTable;
}

}  // namespace ferrule
