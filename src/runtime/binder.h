#pragma once

#include <unordered_map>
#include <vector>

#include "offload/schedule.h"
#include "runtime/stage.h"

namespace ferrule {

class Binder;

/// The sizes of all values of a segment, and the results of its shape arithmetic, for some inputs.
class BoundSizes final : public Sizes {
 public:
  const Shape& shape(const Value* value) const override;
  const Tensor& data(const Value* value) const override;

  /// Whether these are the sizes for the frame's inputs too. Call `Binder::fetch_sizes` first.
  bool suit(Frame& frame) const;

  double flops(const Node& node) const override;

 private:
  friend class Binder;

  explicit BoundSizes(const Binder& binder);

  const Binder& binder_;
  std::vector<Fact> facts_;
  std::vector<Shape> shapes_;
};

/// Works out a segment's sizes by running its shape rules, and its shape arithmetic, on concrete
/// inputs. That also checks all that the kernels assume.
class Binder {
 public:
  Binder(const StageNodes& stage, const Slots& slots);

  /// Brings to the host the inputs whose data gives sizes.
  void fetch_sizes(Frame& frame) const;

  /// Whether a rehearsal's frame holds all that `bind` needs.
  bool can_bind(const Frame& frame) const;

  BoundSizes bind(Frame& frame, Team& team) const;

 private:
  friend class BoundSizes;

  static constexpr size_t kLeftOut = SIZE_MAX;

  struct Member {
    const Node* node;
    bool at_bind;
    std::vector<size_t> inputs;  // Indices of facts, or `kLeftOut`.
    std::vector<size_t> outputs;
  };

  /// A value that the segment reads but does not make.
  struct Source {
    const Value* value;
    size_t fact;
    size_t slot;  // `kLeftOut` for a constant.
    bool data_is_read = false;
    Tensor constant;  // Kept only if its data is read.

    /// On the host, if its data is read.
    const Tensor& tensor_in(Frame& frame) const;
  };

  void bind_member(const Member& member, BoundSizes& sizes, Team& team) const;

  std::vector<Member> members_;
  std::vector<Source> inputs_;
  std::vector<Source> constants_;
  std::unordered_map<const Value*, size_t> indices_;
};

}  // namespace ferrule
