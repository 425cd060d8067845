// Operators on sequences and optionals.

#include <array>
#include <utility>
#include <vector>

#include "ops/movement/parts.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

Type sequence_of(ElementType element) {
  return {.element = element, .kind = Kind::kSequence};
}

void require_kind(const InferContext& node, size_t index, Kind kind) {
  if (node.input(index).kind != kind) {
    fail(ErrorCode::kInvalidGraph, "input {} should be {}, but is {}", index, kind,
         node.input(index).kind);
  }
}

/// The items of the first input.
std::span<const Datum> items_of(const RunContext& node) {
  node.datum(0).require_kind(Kind::kSequence);
  return node.datum(0).items();
}

/// Reads a position that may count from the end, and may be at most `last`, which is the default.
size_t position_of(const RunContext& node, size_t input, int64_t last) {
  const int64_t length = std::ssize(items_of(node));
  const int64_t position = node.has_input(input) ? node.input(input).integer() : last;
  require(position >= -length && position <= last,
          "position {} is out of range for a sequence of {}", position, length);
  return position < 0 ? position + length : position;
}

class SequenceEmpty final : public Operator {
 public:
  explicit SequenceEmpty(const Attributes& attributes)
      : element_(element_type_numbered(attributes.integer("dtype", 1))) {}

  void infer(InferContext& node) const override { node.output(0) = sequence_of(element_); }
  void run(RunContext& node) const override { node.set_output(0, Datum::sequence({})); }

 private:
  ElementType element_;
};

class SequenceConstruct final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.require_same_element(0, node.input_count());
    node.output(0) = sequence_of(node.input(0).element);
  }

  void run(RunContext& node) const override {
    std::vector<Datum> items;
    for (size_t index = 0; index < node.input_count(); ++index) {
      items.push_back(node.datum(index));
    }
    node.set_output(0, Datum::sequence(std::move(items)));
  }
};

class SequenceInsert final : public Operator {
 public:
  void infer(InferContext& node) const override {
    require_kind(node, 0, Kind::kSequence);
    require_kind(node, 1, Kind::kTensor);
    node.require_same_element(0, 2);
    node.output(0) = sequence_of(node.input(0).element);
  }

  void run(RunContext& node) const override {
    const std::span<const Datum> old = items_of(node);
    const auto place = old.begin() + position_of(node, 2, std::ssize(old));
    std::vector<Datum> items;
    items.reserve(old.size() + 1);
    items.insert(items.end(), old.begin(), place);
    items.emplace_back(node.input(1));
    items.insert(items.end(), place, old.end());
    node.set_output(0, Datum::sequence(std::move(items)));
  }
};

class SequenceErase final : public Operator {
 public:
  void infer(InferContext& node) const override {
    require_kind(node, 0, Kind::kSequence);
    node.output(0) = sequence_of(node.input(0).element);
  }

  void run(RunContext& node) const override {
    std::vector<Datum> items(items_of(node).begin(), items_of(node).end());
    items.erase(items.begin() + position_of(node, 1, std::ssize(items) - 1));
    node.set_output(0, Datum::sequence(std::move(items)));
  }
};

class SequenceAt final : public Operator {
 public:
  void infer(InferContext& node) const override { require_kind(node, 0, Kind::kSequence); }

  void run(RunContext& node) const override {
    const std::span<const Datum> items = items_of(node);
    node.set_output(0, items[position_of(node, 1, std::ssize(items) - 1)].tensor());
  }
};

class SequenceLength final : public Operator {
 public:
  void infer(InferContext& node) const override {
    require_kind(node, 0, Kind::kSequence);
    node.output(0) = {ElementType::kInt64, Dims()};
  }

  void run(RunContext& node) const override {
    node.set_output(0, Tensor::scalar<int64_t>(std::ssize(items_of(node))));
  }
};

class SplitToSequence final : public Operator {
 public:
  explicit SplitToSequence(const Attributes& attributes)
      : axis_(attributes.integer("axis", 0)), keeps_axis_(attributes.flag("keepdims", true)) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    node.output(0) = sequence_of(node.input(0).element);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const size_t axis = resolve_axis(axis_, input.rank());
    const bool keeps_axis = keeps_axis_ || node.has_input(1);
    std::vector<Datum> items;
    int64_t first = 0;
    for (const int64_t length : part_lengths(node, input.shape()[axis])) {
      node.team().check_cancelled();
      items.emplace_back(keeps_axis ? take_part(node.team(), input, axis, first, length)
                                    : take_item(node.team(), input, axis, first));
      first += length;
    }
    node.set_output(0, Datum::sequence(std::move(items)));
  }

 private:
  static Shape part_lengths(const RunContext& node, int64_t size) {
    if (node.has_input(1) && node.input(1).rank() > 0) {
      Shape lengths = node.input(1).integers();
      int64_t left = size;
      for (const int64_t length : lengths) {
        left = length >= 0 && length <= left ? left - length : -1;
      }
      require(left == 0, "lengths {} do not add up to {}", lengths, size);
      return lengths;
    }
    const int64_t length = node.has_input(1) ? node.input(1).integer() : 1;
    require(length > 0, "cannot split into parts of length {}", length);
    Shape lengths(size / length, length);
    if (size % length != 0) {
      lengths.push_back(size % length);
    }
    return lengths;
  }

  int64_t axis_;
  bool keeps_axis_;
};

class ConcatFromSequence final : public Operator {
 public:
  explicit ConcatFromSequence(const Attributes& attributes)
      : axis_(attributes.integer("axis")), adds_axis_(attributes.flag("new_axis")) {}

  void infer(InferContext& node) const override { require_kind(node, 0, Kind::kSequence); }

  void run(RunContext& node) const override {
    std::vector<Tensor> parts;
    for (const Datum& item : items_of(node)) {
      parts.push_back(item.tensor());
    }
    node.set_output(0, (adds_axis_ ? stack : concatenate)(node.team(), parts, axis_));
  }

 private:
  int64_t axis_;
  bool adds_axis_;
};

class Optional final : public Operator {
 public:
  explicit Optional(const Node& node) {
    if (node.input(0) == nullptr) {
      empty_type_ = node.attributes.type("type");
    }
    node.attributes.ignore({"type"});
  }

  void infer(InferContext& node) const override {
    node.output(0) = node.has_input(0) ? node.input(0) : empty_type_;
    node.output(0).is_optional = true;
  }

  void run(RunContext& node) const override {
    node.set_output(0, node.has_input(0) ? node.datum(0) : Datum());
  }

 private:
  Type empty_type_;
};

class OptionalHasElement final : public Operator {
 public:
  void infer(InferContext& node) const override { node.output(0) = {ElementType::kBool, Dims()}; }

  void run(RunContext& node) const override {
    node.set_output(0, Tensor::scalar(node.has_input(0) && node.datum(0).kind() != Kind::kNone));
  }
};

class OptionalGetElement final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.output(0) = node.input(0);
    node.output(0).is_optional = false;
  }

  void run(RunContext& node) const override {
    require(node.datum(0).kind() != Kind::kNone, "the optional is empty");
    node.set_output(0, node.datum(0));
  }
};

/// The row of an operator that takes from `least` to `most` inputs.
template <typename Op>
constexpr OperatorSpec row(std::string_view name, size_t least, size_t most,
                           uint32_t traits = kTakesAnyKind) {
  return {.name = name,
          .create = make<Op>,
          .inputs = {least, most},
          .elements = kAnyElement,
          .traits = kDynamic | traits};
}

constexpr uint32_t kTakesOnlyTensors = 0;

}  // namespace

OperatorTable container_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      row<SequenceEmpty>("SequenceEmpty", 0, 0),
      row<SequenceConstruct>("SequenceConstruct", 1, kAnyNumber, kTakesOnlyTensors),
      row<SequenceInsert>("SequenceInsert", 2, 3),
      row<SequenceErase>("SequenceErase", 1, 2),
      row<SequenceAt>("SequenceAt", 2, 2),
      row<SequenceLength>("SequenceLength", 1, 1),
      row<SplitToSequence>("SplitToSequence", 1, 2, kTakesOnlyTensors),
      row<ConcatFromSequence>("ConcatFromSequence", 1, 1),
      row<Optional>("Optional", 0, 1),
      row<OptionalHasElement>("OptionalHasElement", 0, 1),
      row<OptionalGetElement>("OptionalGetElement", 1, 1),
  });
  return kTable;
}

}  // namespace ferrule
