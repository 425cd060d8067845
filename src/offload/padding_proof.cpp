#include "offload/padding_proof.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/format.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// A value's two shapes. An axis "grows" if it is longer in the padded one.
struct Growth {
  Shape exact;
  Shape padded;

  size_t rank() const { return exact.size(); }
  bool at(size_t axis) const { return exact[axis] != padded[axis]; }
  bool along(int64_t axis) const { return at(resolve_axis(axis, rank())); }
  bool from(size_t first) const {
    return first < rank() &&
           !std::ranges::equal(exact.range(first, rank()), padded.range(first, rank()));
  }
  bool anywhere() const { return exact != padded; }

  bool is_possible() const {
    return std::ranges::equal(exact, padded, [](int64_t a, int64_t b) { return a <= b; });
  }
};

/// A node at both sizes.
class Case {
 public:
  Case(const Node& node, const Partition& partition, const Sizes& exact, const Sizes& padded)
      : node_(node), partition_(partition), exact_(exact), padded_(padded) {}

  const Node& node() const { return node_; }
  int64_t attribute(const char* name, int64_t fallback) const {
    return node_.attributes.integer(name, fallback);
  }

  Growth of(const Value* value) const {
    return value != nullptr ? Growth{exact_.shape(value), padded_.shape(value)} : Growth();
  }
  Growth input(size_t index) const { return of(node_.input(index)); }
  Growth output() const { return of(node_.output(0)); }

  /// Of an input that gives sizes. None if it is left out.
  Shape integers(size_t index) const {
    return node_.input(index) != nullptr ? exact_.data(node_.input(index)).integers() : Shape();
  }

  /// Whether an input that is part of the binding holds other numbers once padded.
  bool data_changes(size_t index) const {
    const Value* value = node_.input(index);
    return value != nullptr && exact_.data(value) &&
           !identical(exact_.data(value), padded_.data(value));
  }

  bool none_grows_from(size_t first) const {
    for (size_t index = first; index < node_.inputs().size(); ++index) {
      if (input(index).anywhere()) {
        return false;
      }
    }
    return true;
  }

  /// Whether every number in the padded input is also in the exact one. A partition's inputs are
  /// padded with copies of their edges.
  bool only_repeats(size_t index) const {
    const Value* source = source_of(node_.input(index), true);
    return !of(source).anywhere() || is_partition_input(source);
  }

  /// Whether the padded input is known to hold only indices that are good for an axis this long.
  bool counts_within(size_t index, int64_t length) const {
    const Value* source = source_of(node_.input(index), false);
    if (is_partition_input(source) || source->producer() == nullptr ||
        source->producer()->op != "Range") {
      return false;
    }
    const Node& range = *source->producer();
    const int64_t first = padded_.data(range.input(0)).integers()[0];
    const int64_t step = padded_.data(range.input(2)).integers()[0];
    const int64_t count = padded_.shape(source)[0];
    const auto is_good = [&](int64_t at) { return at >= -length && at < length; };
    return is_good(first) && step >= -length && step <= length && count <= 2 * length &&
           is_good(first + (count - 1) * step);
  }

 private:
  bool is_partition_input(const Value* value) const {
    return std::ranges::find(partition_.inputs, value) != partition_.inputs.end();
  }

  /// Goes back from a value that grows, through the nodes that only rearrange one input. With
  /// `may_map`, also through those that put each of its numbers through the same function.
  const Value* source_of(const Value* value, bool may_map) const {
    const auto varies = [&](const Value* input) { return element_count(of(input).padded) != 1; };
    while (of(value).anywhere() && element_count(of(value).exact) > 0 &&
           !is_partition_input(value)) {
      const Node& producer = *value->producer();
      const Values& inputs = producer.inputs();
      if (producer.spec->is(kView) || producer.op == "Transpose" || producer.op == "Expand") {
        value = producer.input(0);
      } else if (may_map && producer.spec->is(kElementwise) &&
                 std::ranges::count_if(inputs, varies) == 1) {
        value = *std::ranges::find_if(inputs, varies);
      } else {
        break;
      }
    }
    return value;
  }

  const Node& node_;
  const Partition& partition_;
  const Sizes& exact_;
  const Sizes& padded_;
};

/// Whether an input is broadcast along the same axes at both sizes, its last few aside.
bool broadcasts_alike(const Growth& input, const Growth& output, size_t last_few = 0) {
  for (size_t back = last_few + 1; back <= input.rank(); ++back) {
    const size_t in = input.rank() - back;
    if (input.padded[in] != 1 && input.exact[in] != output.exact[output.rank() - back]) {
      return false;
    }
  }
  return true;
}

bool element_by_element(const Case& node) {
  // Padding could put a zero in a divisor.
  const bool divides = node.node().op == "Div" || node.node().op == "Mod";
  if (divides && kIntegers.has(node.node().input(0)->type.element) && node.input(1).anywhere()) {
    return false;
  }
  return std::ranges::all_of(node.node().inputs(), [&](const Value* input) {
    return broadcasts_alike(node.of(input), node.output());
  });
}

/// The same elements in the fewest axes: one that does not grow merges into the one outside it.
std::vector<std::pair<int64_t, int64_t>> merged_axes(const Growth& value) {
  std::vector<std::pair<int64_t, int64_t>> axes = {{1, 1}};
  for (size_t axis = 0; axis < value.rank(); ++axis) {
    if (value.at(axis) && axes.back().second != 1) {
      axes.emplace_back(1, 1);
    }
    axes.back().first *= value.exact[axis];
    axes.back().second *= value.padded[axis];
  }
  return axes;
}

bool keeps_corner(const Case& node) {
  return merged_axes(node.input(0)) == merged_axes(node.output());
}

bool always(const Case& /*node*/) {
  return true;
}

bool expansion(const Case& node) {
  return broadcasts_alike(node.input(0), node.output());
}

/// The other inputs are parameters, whose sizes pin those of the axes that they vary along.
bool with_parameters(const Case& node) {
  return node.none_grows_from(1) && node.attribute("training_mode", 0) == 0;
}

bool image_by_image(const Case& node) {
  const Growth input = node.input(0);
  const Growth output = node.output();
  return node.none_grows_from(1) && !input.from(1) && output.rank() > 0 && !output.from(1) &&
         input.exact[0] == output.exact[0] && input.padded[0] == output.padded[0];
}

bool resizing(const Case& node) {
  // With a region or a ratio to keep, the batch could move or scale the other axes.
  const Attributes& attributes = node.node().attributes;
  return image_by_image(node) &&
         attributes.string("coordinate_transformation_mode", "") != "tf_crop_and_resize" &&
         attributes.string("keep_aspect_ratio_policy", "stretch") == "stretch";
}

template <int64_t kDefault>
bool along_axis(const Case& node) {
  return !node.input(0).along(node.attribute("axis", kDefault)) && node.none_grows_from(1);
}

bool from_axis_on(const Case& node) {
  const Growth input = node.input(0);
  return !input.from(resolve_axis(node.attribute("axis", -1), input.rank())) &&
         node.none_grows_from(1);
}

bool reduction(const Case& node) {
  const Shape axes = node.integers(1);
  const auto grows = [&](int64_t axis) { return node.input(0).along(axis); };
  return axes.empty() ? node.attribute("noop_with_empty_axes", 0) != 0
                      : std::ranges::none_of(axes, grows);
}

bool matrix_product(const Case& node) {
  const Growth a = node.input(0);
  const Growth b = node.input(1);
  if (a.along(-1) || !node.none_grows_from(2)) {
    return false;
  }
  // A vector has no stack to broadcast.
  return a.rank() < 2 || b.rank() < 2 ||
         (broadcasts_alike(a, node.output(), 2) && broadcasts_alike(b, node.output(), 2));
}

bool product_with_weights(const Case& node) {
  return !node.input(0).along(-1) && node.none_grows_from(1);
}

bool general_product(const Case& node) {
  return !node.input(0).at(node.attribute("transA", 0) != 0 ? 0 : 1) &&
         broadcasts_alike(node.input(2), node.output());
}

bool concatenation(const Case& node) {
  const Values& inputs = node.node().inputs();
  return std::none_of(inputs.begin(), inputs.end() - 1, [&](const Value* input) {
    return node.of(input).along(node.attribute("axis", 0));
  });
}

bool slicing(const Case& node) {
  const Shape starts = node.integers(1);
  const Shape axes = node.integers(3);
  const Shape steps = node.integers(4);
  for (size_t index = 0; index < starts.size(); ++index) {
    const bool counts_from_end = starts[index] < 0 || (!steps.empty() && steps[index] < 0);
    if (counts_from_end && node.input(0).along(axes.empty() ? index : axes[index])) {
      return false;
    }
  }
  return true;
}

bool gathering(const Case& node) {
  // An index that is out of range fails the run, also one in the padding.
  const Growth data = node.input(0);
  const size_t axis = resolve_axis(node.attribute("axis", 0), data.rank());
  return !data.at(axis) && (node.only_repeats(1) || node.counts_within(1, data.exact[axis]));
}

bool tiling(const Case& node) {
  const Growth input = node.input(0);
  const Growth output = node.output();
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (input.at(axis) && output.exact[axis] != input.exact[axis]) {
      return false;
    }
  }
  return true;
}

bool bordering(const Case& node) {
  const Growth input = node.input(0);
  const Shape pads = node.integers(1);
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (input.at(axis) &&
        (node.node().input(3) != nullptr || pads[axis] != 0 || pads[input.rank() + axis] != 0)) {
      return false;
    }
  }
  return true;
}

bool attending(const Case& node) {
  const Growth output = node.output();
  return std::ranges::all_of(node.node().inputs(), [&](const Value* value) {
    const Growth input = node.of(value);
    const bool has_batch = input.rank() == output.rank();
    return has_batch ? !input.from(1) && broadcasts_alike(input, output, input.rank() - 1)
                     : !input.anywhere();
  });
}

bool recurring(const Case& node) {
  // Lengths and initial states have the batch too, and the shape rule holds them to it.
  return !node.input(0).at(node.attribute("layout", 0) != 0 ? 1 : 0) && !node.input(0).at(2) &&
         !node.input(1).anywhere() && !node.input(2).anywhere() && node.only_repeats(4);
}

struct PaddingRule {
  std::string_view op;
  bool (*holds)(const Case&);
  /// The inputs whose numbers may change, because they only say how large the result is.
  InputSet sizes;
};

constexpr auto kPaddingRules = std::to_array<PaddingRule>({
    {"ArgMax", along_axis<0>},
    {"ArgMin", along_axis<0>},
    {"AveragePool", image_by_image},
    {"BatchNormalization", with_parameters},
    {"Concat", concatenation},
    {"ConstantOfShape", always, {0}},
    {"Conv", image_by_image},
    {"ConvInteger", image_by_image},
    {"ConvTranspose", image_by_image},
    {"DepthToSpace", image_by_image},
    {"DequantizeLinear", with_parameters},
    {"Expand", expansion, {1}},
    {"GRU", recurring},
    {"Gather", gathering},
    {"Gemm", general_product},
    {"GlobalAveragePool", image_by_image},
    {"GlobalMaxPool", image_by_image},
    {"GroupNormalization", image_by_image},
    {"Hardmax", along_axis<-1>},
    {"InstanceNormalization", image_by_image},
    {"LRN", image_by_image},
    {"LSTM", recurring},
    {"LayerNormalization", from_axis_on},
    {"LogSoftmax", along_axis<-1>},
    {"LpNormalization", along_axis<-1>},
    {"MatMul", matrix_product},
    {"MatMulInteger", matrix_product},
    {"MaxPool", image_by_image},
    {"Pad", bordering},
    {"QuantizeLinear", with_parameters},
    {"RMSNormalization", from_axis_on},
    {"RNN", recurring},
    {"Range", always, {1}},
    {"Resize", resizing, {3}},
    {"Slice", slicing, {2}},
    {"Softmax", along_axis<-1>},
    {"SpaceToDepth", image_by_image},
    {"Split", along_axis<0>},
    {"Tile", tiling, {1}},
    {"TopK", along_axis<-1>},
    {"Transpose", always},
    {"Trilu", always},
    {"com.microsoft.MatMulNBits", product_with_weights},
    {"ferrule.Attention", attending},
});

std::optional<PaddingRule> padding_rule(const Node& node) {
  if (node.spec->is(kElementwise) && !node.spec->is(kRandom)) {
    return PaddingRule{node.op, element_by_element};
  }
  if (node.spec->is(kView)) {
    return PaddingRule{node.op, keeps_corner, {1}};
  }
  if (node.op.starts_with("Reduce")) {
    return PaddingRule{node.op, reduction};
  }
  const auto* rule = std::ranges::find(kPaddingRules, node.op, &PaddingRule::op);
  return rule != kPaddingRules.end() ? std::optional(*rule) : std::nullopt;
}

const char* padding_obstacle(const Case& node) {
  const std::optional<PaddingRule> rule = padding_rule(node.node());
  bool is_affected = false;
  for (size_t index = 0; index < node.node().inputs().size(); ++index) {
    if (node.data_changes(index) && !(rule && rule->sizes.has(index))) {
      return "computes with the size itself";
    }
    if (!node.input(index).is_possible()) {
      return "has an input that does not simply grow";
    }
    is_affected |= node.data_changes(index) || node.input(index).anywhere();
  }
  if (!is_affected) {
    return nullptr;
  }
  if (!rule) {
    return "is not known to keep padding apart";
  }
  const auto is_possible = [&](const Value* output) { return node.of(output).is_possible(); };
  return std::ranges::all_of(node.node().outputs(), is_possible) && rule->holds(node)
             ? nullptr
             : "could mix padding into its result, or fail on it";
}

}  // namespace

std::optional<std::string> why_padding_is_unsafe(const Partition& partition, const Sizes& exact,
                                                 const Sizes& padded) {
  for (const Value* input : partition.inputs) {
    if (element_count(exact.shape(input)) == 0 && element_count(padded.shape(input)) > 0) {
      return text("\"{}\" is empty", input->name);
    }
  }
  for (const Node* node : partition.nodes) {
    if (const char* obstacle = padding_obstacle({*node, partition, exact, padded})) {
      return text("{} {}", *node, obstacle);
    }
  }
  return std::nullopt;
}

}  // namespace ferrule
