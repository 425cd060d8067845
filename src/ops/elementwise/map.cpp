#include "ops/elementwise/map.h"

#include <algorithm>

#include "ops/strided_walk.h"

namespace ferrule {
namespace {

/// Long enough to pay for a call, and short enough to be filled quickly.
constexpr int64_t kRepeats = 256;

struct alignas(64) Repeats {
  std::array<std::byte, kRepeats * sizeof(StringElement)> bytes;

  const void* fill(ElementType type, const void* element, int64_t count) {
    dispatch_width(type, [&]<typename T>() {
      std::fill_n(reinterpret_cast<T*>(bytes.data()), count, T(*static_cast<const T*>(element)));
    });
    return bytes.data();
  }
};

}  // namespace

void for_each_stretch(Team& team, const Tensor& output, std::initializer_list<const Tensor*> inputs,
                      int64_t cost, FunctionRef<void(const Stretch&)> body) {
  const std::span<const Tensor* const> tensors(inputs.begin(), inputs.size());
  const StridedWalk walk = StridedWalk::broadcasting(output, inputs);
  const size_t output_width = element_size(output.element());
  std::array<size_t, StridedWalk::kMostOperands> widths{};
  std::array<size_t, StridedWalk::kMostOperands> steps{};
  bool any_repeats = false;
  for (size_t input = 0; input < tensors.size(); ++input) {
    widths[input] = element_size(tensors[input]->element());
    steps[input] = walk.step(input) * widths[input];
    any_repeats |= steps[input] == 0;
  }

  walk.for_each_run(team, cost, [&](const StridedWalk::Run& run) {
    std::array<Repeats, StridedWalk::kMostOperands> repeats;
    const int64_t longest = any_repeats ? std::min(run.length, kRepeats) : run.length;
    Stretch stretch{.output = output.raw() + run.output * output_width};
    for (size_t input = 0; input < tensors.size(); ++input) {
      const void* first = tensors[input]->raw() + run.operands[input] * widths[input];
      stretch.inputs[input] = steps[input] != 0
                                  ? first
                                  : repeats[input].fill(tensors[input]->element(), first, longest);
    }
    for (int64_t left = run.length; left > 0; left -= stretch.length) {
      stretch.length = std::min(longest, left);
      body(stretch);
      stretch.output = static_cast<std::byte*>(stretch.output) + stretch.length * output_width;
      for (size_t input = 0; input < tensors.size(); ++input) {
        stretch.inputs[input] =
            static_cast<const std::byte*>(stretch.inputs[input]) + stretch.length * steps[input];
      }
    }
  });
}

void infer_broadcast(InferContext& node, contents::Rule rule) {
  Dims shape = node.shape(0);
  for (size_t input = 1; node.has_input(input); ++input) {
    shape = broadcast(shape, node.shape(input));
  }
  node.output(0).shape = std::move(shape);
  if (rule != nullptr && (kSignedIntegers | kBools).has(node.input(0).element)) {
    contents::follow(node, rule);
  }
}

}  // namespace ferrule
