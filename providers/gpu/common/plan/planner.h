#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/operand.h"
#include "plan/plan.h"
#include "support/function_ref.h"

namespace ferrule::gpu {

/// The most that WebGPU promises for a group, and a good number for CUDA.
inline constexpr int kThreads = 256;

/// A formula, and what the planner must know to fuse it.
struct Recipe {
  /// Which sources give each element of theirs to the one at the same flat index, and to no other.
  enum Alignment { kNone, kThoseOfItsShape, kAll };

  Element element;
  Shape shape;
  std::vector<Operand> sources;  ///< All that the formula reads.
  Operand::Formula formula;
  Alignment alignment = kNone;
  /// Whether it costs about as little as a load, so that it is worth computing many times.
  bool is_cheap = false;
};

/// Something that a kernel may find wrong with its data. The run then fails.
struct Fault {
  Memory memory;
  uint32_t code;

  void raise_if(Expr condition) const;

  /// An int32 or int64 as an index below `length`, counted from the end if it is negative and that
  /// is allowed. Any other raises the fault, and gives -1.
  Expr checked_index(Expr index, const Size& length, bool counts_from_end = true) const;
};

/// Builds a plan. It decides which operands are stored, and so what is fused.
class Planner {
 public:
  explicit Planner(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }
  Plan take_plan() { return std::move(plan_); }

  Memory add_slot(Slot slot);
  Memory scratch(Element element, const Size& count);
  Fault add_fault(std::string message);

  Operand derive(Recipe recipe);

  /// The result of a kernel that may read its sources' elements many times.
  Operand produce(Element element, Shape shape, std::vector<Operand> sources,
                  Operand::Producer producer);

  /// The result of a kernel with a thread for each element. Unlike a recipe's, the formula is never
  /// copied into another kernel.
  Operand produce_each(Element element, const Shape& shape, std::vector<Operand> sources,
                       Operand::Formula formula);

  /// Stores it unless it is cheap to read.
  void settle(const Operand& operand);

  Memory store(const Operand& operand);

  /// Writes it there. Later readers find it there too, unless it was stored before.
  void store(const Operand& operand, const Memory& memory);

  /// Writes it there, and leaves the operand as it is.
  void copy(const Operand& operand, const Memory& memory);

  /// Adds a step whose kernel is what `body` writes. With no groups, it is left out of a run.
  void launch(int threads, const Size& groups, FunctionRef<void()> body);

  /// As `launch`, with a thread for each index below `count`.
  void for_each(const Size& count, FunctionRef<void(Expr)> body);

  void add_step(Step step) { plan_.steps.push_back(std::move(step)); }

  /// As `copy` from a stored operand, but not in a run where the two are at one place.
  void copy_unless_in_place(const Operand& operand, const Memory& memory);

 private:
  /// What computing an operand's elements takes.
  struct Cost {
    int buffers = 0;
    int formulas = 0;
    bool is_cheap = true;
    const Operand* result = nullptr;  ///< The one that they are an epilogue of, if any.
  };

  static Cost cost_of(const Operand& operand);
  Operand within_limits(Operand::State state);
  void pack(const Operand& operand, const Memory& memory);
  void detect_cut_loops();

  const Target& target_;
  Plan plan_;
  std::optional<Memory> fault_memory_;
  std::optional<Fault> long_loop_;
};

}  // namespace ferrule::gpu
