// Einsum becomes transposes, sums and matrix products, so that it reaches the tuned kernels. Its
// own kernel takes what is left: diagonals, broadcasts along a summed axis, and unknown ranks.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/builder.h"
#include "ops/linear/einsum_equation.h"
#include "ops/operator.h"
#include "ops/retype.h"

namespace ferrule {
namespace {

Labels joined(Labels first, const Labels& second) {
  first.append(second);
  return first;
}

/// The labels that are in `others`, or those that are not, each once.
Labels filtered(const Labels& labels, const Labels& others, bool present) {
  Labels result;
  for (const int64_t label : labels) {
    if (has_label(others, label) == present && !has_label(result, label)) {
      result.push_back(label);
    }
  }
  return result;
}

Labels shared(const Labels& labels, const Labels& others) {
  return filtered(labels, others, true);
}

Labels without(const Labels& labels, const Labels& others) {
  return filtered(labels, others, false);
}

/// The axis of each label of `wanted`.
Shape axes_of(const Labels& wanted, const Labels& labels) {
  Shape axes;
  for (const int64_t label : wanted) {
    axes.push_back(std::ranges::find(labels, label) - labels.begin());
  }
  return axes;
}

class Einsum final : public Operator {
 public:
  explicit Einsum(const Attributes& attributes) : equation_(attributes.string("equation")) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, node.input_count());
    std::vector<Dims> shapes;
    for (size_t index = 0; index < node.input_count(); ++index) {
      shapes.push_back(node.shape(index));
    }
    const Contraction contraction = equation_.fit(shapes);
    node.output(0).shape = contraction.sizes_of(contraction.output);
  }

  void run(RunContext& node) const override {
    const Loops loops = plan(node);
    if (node.input(0).element() == ElementType::kInt64) {
      return contract<uint64_t, uint64_t>(node, loops);
    }
    dispatch<kFloats>(node.input(0).element(),
                      [&]<typename T>() { contract<T, double>(node, loops); });
  }

 private:
  /// A loop for each label, with those of the result outermost.
  struct Loops {
    Shape sizes;
    std::vector<Shape> strides;  // For each operand.
    int64_t terms;               // Of each sum.
  };

  Loops plan(const RunContext& node) const {
    std::vector<Dims> shapes;
    for (size_t index = 0; index < node.input_count(); ++index) {
      shapes.push_back(to_dims(node.input(index).shape()));
    }
    const Contraction contraction = equation_.fit(shapes);
    Labels all = contraction.output;
    for (const Labels& labels : contraction.inputs) {
      all.append(without(labels, all));
    }
    Loops loops;
    for (const int64_t label : all) {
      loops.sizes.push_back(contraction.sizes[label].value());
    }
    loops.terms = element_count(loops.sizes.range(contraction.output.size(), all.size()));
    for (size_t index = 0; index < shapes.size(); ++index) {
      const Shape own = broadcast_strides(node.input(index).shape(), shapes[index].size());
      const Shape places = axes_of(contraction.inputs[index], all);
      Shape& strides = loops.strides.emplace_back(all.size(), 0);
      for (size_t axis = 0; axis < own.size(); ++axis) {
        strides[places[axis]] += own[axis];
      }
    }
    return loops;
  }

  template <typename T, typename Sum>
  static void contract(RunContext& node, const Loops& loops) {
    const Tensor& y = node.output(0);
    node.team().for_range(y.size(), 8 * loops.terms, [&](int64_t begin, int64_t end) {
      Shape counters(loops.sizes.size(), 0);
      Shape offsets(loops.strides.size(), 0);
      const auto move = [&](size_t loop, int64_t steps) {
        counters[loop] += steps;
        for (size_t operand = 0; operand < offsets.size(); ++operand) {
          offsets[operand] += steps * loops.strides[operand][loop];
        }
      };
      int64_t rest = begin;
      for (size_t loop = y.rank(); loop-- > 0; rest /= loops.sizes[loop]) {
        move(loop, rest % loops.sizes[loop]);
      }
      for (int64_t index = begin; index < end; ++index) {
        Sum sum = 0;
        for (int64_t term = 0; term < loops.terms; ++term) {
          if (term % 4096 == 4095) {
            node.team().check_cancelled();
          }
          Sum product = 1;
          for (size_t operand = 0; operand < offsets.size(); ++operand) {
            product *= node.input(operand).raw<T>()[offsets[operand]];
          }
          sum += product;
          for (size_t loop = counters.size(); loop-- > 0;) {
            const bool wraps = counters[loop] + 1 == loops.sizes[loop];
            move(loop, wraps ? -counters[loop] : 1);
            if (!wraps) {
              break;
            }
          }
        }
        y.raw<T>()[index] = static_cast<T>(sum);
      }
    });
  }

  EinsumEquation equation_;
};

/// Contracts operands two at a time.
class Expansion {
 public:
  Expansion(Builder& builder, const Node& node, const Contraction& contraction)
      : builder_(builder), node_(node), contraction_(contraction) {}

  Value* build() {
    const std::vector<Labels>& inputs = contraction_.inputs;
    // What the result or an operand after each one needs, and so cannot be summed yet.
    std::vector<Labels> needed(inputs.size(), contraction_.output);
    for (size_t index = inputs.size() - 1; index > 0; --index) {
      needed[index - 1] = joined(needed[index], without(inputs[index], needed[index]));
    }
    Operand result = keep_only({node_.input(0), inputs[0]}, needed[0]);
    for (size_t index = 1; index < inputs.size(); ++index) {
      const Operand next =
          keep_only({node_.input(index), inputs[index]}, joined(needed[index], result.labels));
      const Labels summed = without(result.labels, needed[index]);
      result = summed.empty() ? multiply_elements(result, next)
                              : multiply_matrices(result, next, summed);
    }
    return arrange(result, contraction_.output);
  }

 private:
  struct Operand {
    Value* value;
    Labels labels;
  };

  Operand keep_only(const Operand& operand, const Labels& kept) {
    const Shape axes = axes_of(without(operand.labels, kept), operand.labels);
    if (axes.empty()) {
      return operand;
    }
    return {builder_.add("ReduceSum", {operand.value, builder_.integers(axes)},
                         {{"keepdims", int64_t{0}}}),
            shared(operand.labels, kept)};
  }

  /// Puts the axes in the order of `labels`, with size 1 for those that the operand lacks.
  Value* arrange(const Operand& operand, const Labels& labels) {
    Value* value = operand.value;
    const Shape order = axes_of(shared(labels, operand.labels), operand.labels);
    if (!std::ranges::is_sorted(order)) {
      value = builder_.add("Transpose", {value},
                           {{"perm", std::vector<int64_t>(order.begin(), order.end())}});
    }
    const Shape added = axes_of(without(labels, operand.labels), labels);
    return added.empty() ? value : builder_.add("Unsqueeze", {value, builder_.integers(added)});
  }

  Operand multiply_elements(const Operand& a, const Operand& b) {
    const Labels labels = joined(a.labels, without(b.labels, a.labels));
    return {builder_.add("Mul", {arrange(a, labels), arrange(b, labels)}), labels};
  }

  Operand multiply_matrices(const Operand& a, const Operand& b, const Labels& summed) {
    const Labels batch = without(shared(a.labels, b.labels), summed);
    const Labels rows = without(a.labels, b.labels);
    const Labels columns = without(b.labels, a.labels);
    Value* left = arrange(a, joined(joined(batch, rows), summed));
    Value* right = arrange(b, joined(joined(batch, summed), columns));
    Value* result = builder_.add("MatMul", {as_matrices(left, batch, rows, summed),
                                            as_matrices(right, batch, summed, columns)});
    if (rows.size() != 1 || columns.size() != 1) {
      result =
          reshape(result, {sizes(result, 0, batch.size()), sizes(left, batch.size(), rows.size()),
                           sizes(right, batch.size() + summed.size(), columns.size())});
    }
    return {result, joined(joined(batch, rows), columns)};
  }

  /// Merges the axes of `rows` into one, and those of `columns` into another.
  Value* as_matrices(Value* value, const Labels& batch, const Labels& rows, const Labels& columns) {
    if (rows.size() == 1 && columns.size() == 1) {
      return value;
    }
    return reshape(value, {sizes(value, 0, batch.size()), merged(value, batch.size(), rows.size()),
                           merged(value, batch.size() + rows.size(), columns.size())});
  }

  Value* sizes(Value* value, size_t first, size_t count) {
    const auto start = static_cast<int64_t>(first);
    return builder_.add("Shape", {value},
                        {{"start", start}, {"end", start + static_cast<int64_t>(count)}});
  }

  Value* merged(Value* value, size_t first, size_t count) {
    Value* size = count == 0 ? builder_.integers({1}) : sizes(value, first, 1);
    for (size_t axis = first + 1; axis < first + count; ++axis) {
      size = builder_.add("Mul", {size, sizes(value, axis, 1)});
    }
    return size;
  }

  Value* reshape(Value* value, Values parts) {
    Value* shape = builder_.add("Concat", std::move(parts), {{"axis", int64_t{0}}});
    return builder_.add("Reshape", {value, shape}, {{"allowzero", int64_t{1}}});
  }

  Builder& builder_;
  const Node& node_;
  const Contraction& contraction_;
};

bool can_expand(const Contraction& contraction, std::span<const Dims> shapes) {
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Labels& labels = contraction.inputs[index];
    if (without(labels, {}).size() < labels.size()) {
      return false;
    }
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const bool is_broadcast = shapes[index][axis] == 1 && contraction.sizes[labels[axis]] != 1;
      if (is_broadcast && !has_label(contraction.output, labels[axis])) {
        return false;
      }
    }
  }
  return true;
}

Values lower_einsum(Builder& builder, const Node& node) {
  const EinsumEquation equation(node.attributes.string("equation"));
  equation.require_operands(node.inputs().size());
  const ElementType element = node.input(0)->type.element;
  if (kIntegers.has(element) && element != ElementType::kInt64) {
    return {builder.cast(computed_as(builder, node, ElementType::kInt64), element)};
  }
  std::vector<Dims> shapes;
  for (const Value* input : node.inputs()) {
    const std::optional<size_t> rank = equation.rank(shapes.size());
    if (input == nullptr || (!input->type.shape && !rank)) {
      return {};
    }
    shapes.push_back(input->type.shape ? *input->type.shape : unknown_dims(*rank));
  }
  const Contraction contraction = equation.fit(shapes);
  if (!can_expand(contraction, shapes)) {
    return {};
  }
  return {Expansion(builder, node, contraction).build()};
}

}  // namespace

OperatorTable einsum_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Einsum",
       .create = make<Einsum>,
       .lower = lower_einsum,
       .inputs = {1, kAnyNumber},
       .elements = kNumbers},
  });
  return kTable;
}

}  // namespace ferrule
