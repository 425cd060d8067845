// Conv and ConvTranspose, channels first and with any number of spatial axes.

#include <array>

#include "kernels/product.h"
#include "kernels/sliding_window.h"
#include "kernels/table.h"
#include "language/control.h"

namespace ferrule::gpu {
namespace {

/// With fewer filters in a group, as in a depthwise convolution, most of a tile would be empty.
constexpr int64_t kLeastFiltersForTiles = 8;

std::vector<int64_t> taps_of(const Operand& filters) {
  std::vector<int64_t> taps;
  for (const Size& size : std::span(filters.shape()).subspan(2)) {
    taps.push_back(fixed_size(size, "the size of the filters"));
  }
  return taps;
}

void add_bias(const Node& node, const Operand& result) {
  const std::optional<Operand> bias = node.optional_input(2);
  const auto formula = [=](const Index& index) {
    return result.at(index) + (bias ? bias->at_flat(index.coordinates[1]) : 0);
  };
  node.derive(given({result, bias}), formula, Recipe::kThoseOfItsShape);
}

struct Convolution {
  explicit Convolution(const Node& node)
      : input(float_input(node, 0)),
        filters(node.input(1)),
        shape(node.shape()),
        window(node.attributes(), input.shape(), shape, taps_of(filters)),
        groups(node.attributes().integer("group", 1)),
        group_filters(filters.shape()[0] / groups),
        depth(filters.shape()[1] * window.tap_count()) {}

  /// The input that step `step` of a filter meets. `output` has the group in place of the channel.
  Expr patch_at(Coordinates output, Expr step) const {
    output[1] = output[1] * filters.shape()[1] + step / window.tap_count();
    const Coordinates place = window.place_of(output, step % window.tap_count());
    const auto inside = [&] { return input.at(place); };
    return when(window.is_inside(place), inside, 0.0);
  }

  Expr sum_at(const Index& index) const {
    Coordinates output = index.coordinates;
    const Expr filter = output[1];
    output[1] = filter / group_filters;
    Variable sum(0.0);
    loop(depth, [&](Expr step) {
      sum += filters.at_flat(filter * depth + step) * patch_at(output, step);
    });
    return sum;
  }

  /// The filters times a matrix with a column for each output pixel, which is never stored.
  void multiply(Planner& planner, const Sink& sink) const {
    Shape pixels = shape;
    pixels[1] = 1;
    const auto output_at = [&](Expr pixel, Expr channel) {
      Coordinates output = Index(pixels, pixel).coordinates;
      output[1] = channel;
      return output;
    };
    const auto load_filter = [&](Expr group, Expr filter, Expr step) {
      return std::vector{filters.at_flat((group * group_filters + filter) * depth + step)};
    };
    const auto load_patch = [&](Expr group, Expr pixel, Expr step) {
      return std::vector{patch_at(output_at(pixel, group), step)};
    };
    const auto write = [&](Expr group, Expr filter, Expr pixel, Expr sum) {
      sink.write({shape, output_at(pixel, group * group_filters + filter)}, sum);
    };
    multiply_tiles(planner, {groups,
                             group_filters,
                             count_of(pixels),
                             depth,
                             {load_filter, true},
                             {load_patch, false},
                             write});
  }

  Operand input;
  Operand filters;
  Shape shape;
  Window window;
  Size groups;
  Size group_filters;
  Size depth;
};

void lower_convolution(const Node& node) {
  Planner& planner = node.planner();
  const Convolution convolution(node);
  const std::vector sources = {convolution.input, convolution.filters};
  const auto by_tiles = [=, &planner](const Sink& sink) { convolution.multiply(planner, sink); };
  const auto directly = [=](const Index& index) { return convolution.sum_at(index); };
  add_bias(node, convolution.group_filters.known() >= kLeastFiltersForTiles
                     ? planner.produce(node.element(), convolution.shape, sources, by_tiles)
                     : planner.produce_each(node.element(), convolution.shape, sources, directly));
}

/// Each output looks for the taps that reach it.
void lower_transposed_convolution(const Node& node) {
  const Operand input = float_input(node, 0);
  const Operand filters = node.input(1);
  const Shape shape = node.shape();
  const Window window =
      Window::transposed(node.attributes(), input.shape(), shape, taps_of(filters));
  const Size channels = filters.shape()[0] / node.attributes().integer("group", 1);
  const Size group_filters = filters.shape()[1];

  const auto formula = [=](const Index& index) -> Expr {
    const Expr first_channel = index.coordinates[1] / group_filters * channels;
    const Expr filter = index.coordinates[1] % group_filters;
    Variable sum(0.0);
    loop(window.tap_count(), [&](Expr tap) {
      Coordinates from = index.coordinates;
      Expr reaches = Expr::boolean(true);
      for (size_t spatial = 0; const Expr& offset : window.tap_at(tap)) {
        const Window::Axis& axis = window.axes()[spatial];
        const size_t at = 2 + spatial++;
        const Expr start = from[at] + axis.pad_begin - offset * axis.dilation;
        from[at] = start / axis.stride;
        reaches = reaches && start >= 0 && from[at] * axis.stride == start &&
                  from[at] < input.shape()[at];
      }
      loop(first_channel, first_channel + choose(reaches, channels, 0), 1, [&](Expr channel) {
        from[1] = channel;
        sum += input.at(from) *
               filters.at_flat((channel * group_filters + filter) * window.tap_count() + tap);
      });
    });
    return sum;
  };
  add_bias(node, node.planner().produce_each(node.element(), shape, {input, filters}, formula));
}

}  // namespace

OperatorTable convolution_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"Conv", lower_convolution},
      {"ConvTranspose", lower_transposed_convolution},
  });
  return kTable;
}

}  // namespace ferrule::gpu
