#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/model.h"
#include "offload/options.h"

namespace ferrule {

/// A shape for each input of a model. Nothing where it is not known, or is no tensor.
using InputShapes = std::vector<std::optional<Shape>>;

/// What `max_shapes`, `buckets` and `pad_values` say about a model's inputs.
class Bounds {
 public:
  struct Axis {
    size_t input;
    size_t axis;
  };

  /// All the axes that have one name, or one axis that has none.
  struct Dimension {
    std::string name;
    std::vector<Axis> axes;
    std::vector<int64_t> buckets;  ///< Rising. The last is the bound.
    /// Whether `pad_values` names an input that has it. Then the whole model is run padded.
    bool is_vouched_for = false;
  };

  Bounds() = default;

  /// The ports must outlive this.
  Bounds(const PlacementOptions& options, std::span<const Port> inputs);

  bool empty() const { return dimensions_.empty(); }
  const std::vector<Dimension>& dimensions() const { return dimensions_; }

  /// The shapes that `inputs` declare, with each dimension at its bound. An input that has another
  /// free dimension has no shape, unless there is a `guess` for those.
  InputShapes largest(std::span<const Port> inputs, int64_t guess = -1) const;

  /// `largest` with every combination of buckets.
  std::vector<InputShapes> combinations(std::span<const Port> inputs) const;

  /// Throws if a shape is over its bound.
  void check(const InputShapes& shapes) const;

  /// The element that an input is padded with along the dimensions that are vouched for.
  double pad_value(size_t input) const { return pad_values_[input]; }

  static void set(InputShapes& shapes, const Dimension& dimension, int64_t size);

  /// Raises each axis of the dimension to its nearest bucket.
  static void raise(InputShapes& shapes, const Dimension& dimension);

 private:
  void add(const SizeItem& item, bool is_bound);
  void add_sizes(const SizeItem& item, Axis axis, std::vector<int64_t> sizes, bool is_bound);
  void vouch(const std::string& input, double value);

  std::span<const Port> inputs_;
  std::vector<Dimension> dimensions_;
  std::vector<double> pad_values_;
};

}  // namespace ferrule
