// Softmax and the norms.

#include <array>

#include "kernels/movement.h"
#include "kernels/rows.h"
#include "kernels/table.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

template <bool kIsLogarithm>
void lower_softmax(const Node& node) {
  const Operand x = float_input(node, 0);
  const Rows rows =
      Rows::along(x.shape(), resolve_axis(node.attributes().integer("axis", -1), x.rank()));
  const auto body = [=](const Crew& crew, const Sink& sink) {
    const auto element = [&](Expr position) { return x.at(crew.index(position)); };
    const Expr largest = crew.reduce(-kInfinity, element, maximum);
    // The ones that the largest elements give are counted apart, or they would swallow small terms.
    const auto term = [&](Expr position) {
      const Expr value = element(position);
      const Expr is_top = value == largest;
      return Crew::Tuple{convert(Type::kF32, is_top), choose(is_top, 0.0, exp(value - largest))};
    };
    const auto add = [](const Crew::Tuple& a, const Crew::Tuple& b) {
      return Crew::Tuple{a[0] + b[0], a[1] + b[1]};
    };
    const Crew::Tuple totals = crew.reduce_tuples({0.0, 0.0}, term, add);
    const Expr scale = kIsLogarithm
                           ? choose(totals[0] == 1, log1p(totals[1]), log(totals[0] + totals[1]))
                           : 1 / (totals[0] + totals[1]);
    const Expr is_undefined = is_nan(largest) || is_infinite(largest);
    crew.for_each([&](Expr position) {
      const Expr shifted = element(position) - largest;
      const Expr result = kIsLogarithm ? shifted - scale : exp(shifted) * scale;
      sink.write(crew.index(position), choose(is_undefined, kNan, result));
    });
  };
  node.set_output(produce_by_rows(node.planner(), x.element(), x.shape(), {x}, rows, body));
}

/// Where to store each row's statistics, if they are wanted.
struct Statistics {
  std::optional<Operand> mean;
  std::optional<Operand> inverse_deviation;
};

/// Each row less its mean, if it is centred, and over its root mean square.
Operand standardized(const Node& node, const Operand& x, int first_axis, bool is_centred,
                     const Statistics& statistics = {}) {
  const float epsilon = node.attributes().real("epsilon", 1e-5F);
  node.attributes().ignore({"stash_type"});
  const Rows rows = Rows::from(x.shape(), first_axis);
  const auto body = [=](const Crew& crew, const Sink& sink) {
    const Expr length = convert(Type::kF32, rows.length());
    const auto element = [&](Expr position) { return x.at(crew.index(position)); };
    const Expr mean = is_centred ? crew.reduce(0.0, element, sum) / length : 0;
    const auto square = [&](Expr position) {
      const Expr deviation = element(position) - mean;
      return deviation * deviation;
    };
    const Expr factor = 1 / sqrt(crew.reduce(0.0, square, sum) / length + Expr::uniform(epsilon));
    crew.for_each([&](Expr position) {
      sink.write(crew.index(position), (element(position) - mean) * factor);
    });
    if (statistics.mean) {
      crew.once([&] { statistics.mean->memory()->store(crew.row(), mean); });
    }
    if (statistics.inverse_deviation) {
      crew.once([&] { statistics.inverse_deviation->memory()->store(crew.row(), factor); });
    }
  };
  return produce_by_rows(node.planner(), x.element(), x.shape(), {x}, rows, body);
}

template <bool kIsCentred>
void lower_row_norm(const Node& node) {
  const Operand x = float_input(node, 0);
  const Operand scale = node.input(1);
  const std::optional<Operand> bias = node.optional_input(2);
  const auto wanted = [&](size_t output) {
    return node.has_output(output) ? std::optional(node.stored_output(output)) : std::nullopt;
  };
  const Statistics statistics{wanted(1), wanted(2)};
  const int axis = resolve_axis(node.attributes().integer("axis", -1), x.rank());
  const Operand plain = standardized(node, x, axis, kIsCentred, statistics);
  if (statistics.mean || statistics.inverse_deviation) {
    node.planner().store(plain);  // The statistics may be read before the result is.
  }
  const auto formula = [=](const Index& index) {
    return plain.at(index) * scale.broadcast_at(plain.shape(), index) +
           (bias ? bias->broadcast_at(plain.shape(), index) : 0);
  };
  node.derive(given({plain, scale, bias}), formula, Recipe::kThoseOfItsShape);
  if (statistics.mean) {
    node.set_output(*statistics.mean, 1);
  }
  if (statistics.inverse_deviation) {
    node.set_output(*statistics.inverse_deviation, 2);
  }
}

void normalize_groups(const Node& node, const Size& groups) {
  Planner& planner = node.planner();
  const Operand x = float_input(node, 0);
  const Operand scale = node.input(1);
  const Operand bias = node.input(2);
  const Shape& shape = x.shape();
  const Operand rows =
      reshaped(planner, x, {shape[0] * groups, count_of(std::span(shape).subspan(1)) / groups});
  const Operand plain = reshaped(planner, standardized(node, rows, 1, true), shape);
  const auto formula = [=](const Index& index) {
    const Expr channel = index.coordinates[1];
    return plain.at(index) * scale.at_flat(channel) + bias.at_flat(channel);
  };
  node.derive({plain, scale, bias}, formula, Recipe::kThoseOfItsShape);
}

void lower_group_norm(const Node& node) {
  normalize_groups(node, node.attributes().integer("num_groups"));
}

void lower_instance_norm(const Node& node) {
  normalize_groups(node, node.input(0).shape()[1]);
}

void lower_batch_norm(const Node& node) {
  decline_unless(!node.attributes().flag("training_mode"), "it does not train");
  const float epsilon = node.attributes().real("epsilon", 1e-5F);
  node.attributes().ignore({"momentum"});
  const Operand x = float_input(node, 0);
  decline_unless(x.rank() >= 2, "it needs an axis of channels");
  const std::vector inputs = {x, node.input(1), node.input(2), node.input(3), node.input(4)};
  const auto formula = [=](const Index& index) {
    const auto of_channel = [&](size_t input) {
      return inputs[input].at_flat(index.coordinates[1]);
    };
    const Expr factor = of_channel(1) / sqrt(of_channel(4) + Expr::uniform(epsilon));
    return (x.at(index) - of_channel(3)) * factor + of_channel(2);
  };
  node.derive(inputs, formula, Recipe::kThoseOfItsShape);
}

}  // namespace

OperatorTable normalization_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"Softmax", lower_softmax<false>},
      {"LogSoftmax", lower_softmax<true>},
      {"LayerNormalization", lower_row_norm<true>},
      {"RMSNormalization", lower_row_norm<false>},
      {"GroupNormalization", lower_group_norm},
      {"InstanceNormalization", lower_instance_norm},
      {"BatchNormalization", lower_batch_norm},
  });
  return kTable;
}

}  // namespace ferrule::gpu
