// Conv in one to three dimensions, channels last.

#include "kernels/convolution.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"
#include "kernels/convolution_chain.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

using kernels::ConvolutionMethod;
using kernels::ConvolutionShape;

/// Up to this many input channels, the kernel reads a plain input as fast as a channels-last one.
constexpr int64_t kMostPlanarChannels = 4;

/// Stands in for a size that is not known at load, when the method is chosen, if the window fits.
constexpr int64_t kTypicalSize = 64;

bool may_read_planes(const Compiler& compiler, const Node& node) {
  return node.attributes.integer("group", 1) == 1 && known_rank(node.output(0)) <= 4 &&
         compiler.weight(node.input(1))->shape()[1] <= kMostPlanarChannels;
}

/// What a Mul scales each channel of each image by, if that is all that it does. Else null.
const Value* gate_of(const Node& node) {
  if (node.op != "Mul" || known_rank(node.output(0)) != 4) {
    return nullptr;
  }
  for (const size_t index : {1, 0}) {
    const std::optional<Dims>& gate = node.input(index)->type.shape;
    const Type& image = node.input(1 - index)->type;
    if (image == node.output(0)->type && gate && gate->size() == 4 && (*gate)[1].is_known() &&
        (*gate)[1] == (*image.shape)[1] && (*gate)[2] == 1 && (*gate)[3] == 1) {
      return node.input(index);
    }
  }
  return nullptr;
}

/// One convolution of a step. A gate counts as a 1x1 depthwise one, with weights for each image.
class ConvolutionStage {
 public:
  ConvolutionStage(const Compiler& compiler, const Chain& chain)
      : simd_(compiler.simd()),
        window_(chain.head().attributes),
        groups_(chain.head().attributes.integer("group", 1)),
        activation_(chain.activation) {
    const Node& node = chain.head();
    if (const Value* gate = gate_of(node)) {
      is_gate_ = true;
      groups_ = (*gate->type.shape)[1].value();
      weight_shape_ = {groups_, 1, 1, 1};
      method_ = ConvolutionMethod::kDepthwise;
    } else if (const Tensor* weights = compiler.weight(node.input(1))) {
      weight_shape_ = weights->shape();
      planar_input_ = compiler.layout(node.input(0)).is_plain() && may_read_planes(compiler, node);
      pack(compiler, *weights, expected_shape(node));
    }
  }

  bool is_gate() const { return is_gate_; }
  bool packs_at_run_time() const { return weight_shape_.empty(); }
  bool reads_planar_input() const { return planar_input_; }

  std::string_view name() const {
    static constexpr std::array kNames = {"direct convolution", "depthwise convolution",
                                          "Winograd F(2,3)", "Winograd F(4,3)",
                                          "scattered convolution"};
    return kNames[static_cast<size_t>(method_)];
  }

  /// All but its operands. `given` is the shape of weights that come at run time.
  kernels::Convolution problem(const Shape& input, const Shape& given) const {
    const ConvolutionShape shape =
        shape_for(input[0], planar_input_ ? input.range(2, input.size()) : spatial_sizes(input),
                  packs_at_run_time() ? given : weight_shape_);
    return {
        .shape = shape,
        .method = packs_at_run_time() ? kernels::best_convolution_method(simd_, shape) : method_,
        .weights = reinterpret_cast<const float*>(packed_.get()),
        .epilogue = {.activation = activation_}};
  }

 private:
  ConvolutionShape shape_for(int64_t batch, std::span<const int64_t> sizes,
                             const Shape& weights) const {
    const WindowAxes axes = window_.resolve(sizes, weights.range(2, weights.size()));
    const auto [height, width] = as_image(axes);
    return {batch,         weights[1] * groups_,
            weights[0],    groups_,
            height,        width,
            planar_input_, axes.size() == 3 ? axes[0] : WindowAxis()};
  }

  ConvolutionShape expected_shape(const Node& node) const {
    const std::optional<Dims>& input = node.input(0)->type.shape;
    const std::span<const int64_t> dilations = node.attributes.integers("dilations");
    Shape sizes;
    for (size_t axis = 2; axis < weight_shape_.size(); ++axis) {
      const int64_t reach =
          (weight_shape_[axis] - 1) * (dilations.empty() ? 1 : dilations[axis - 2]);
      const bool is_known = input && (*input)[axis].is_known();
      sizes.push_back(is_known ? (*input)[axis].value() : kTypicalSize + reach);
    }
    return shape_for(1, sizes, weight_shape_);
  }

  void pack(const Compiler& compiler, const Tensor& weights, const ConvolutionShape& shape) {
    method_ = weights.rank() == 5 ? ConvolutionMethod::kDirect
                                  : kernels::best_convolution_method(simd_, shape);
    packed_ =
        compiler.packed(weights, text("{} in {} groups", name(), groups_),
                        kernels::packed_convolution_bytes(simd_, shape, method_), [&](float* data) {
                          kernels::pack_convolution(simd_, compiler.team(), shape, method_,
                                                    weights.data<float>(), data);
                        });
  }

  const kernels::Kernels& simd_;
  Window window_;
  int64_t groups_;
  kernels::Activation activation_;
  bool is_gate_ = false;
  bool planar_input_ = false;
  Shape weight_shape_;
  ConvolutionMethod method_ = ConvolutionMethod::kDirect;
  WeightStore::Block packed_;
};

/// The step's own inputs are the weights of a lone stage, if they come at run time, or else the
/// bias or the gate of each stage but the last. A second output is the mean of the first.
class Convolutions final : public Kernel {
 public:
  Convolutions(const kernels::Kernels& simd, std::vector<ConvolutionStage> stages, bool pools)
      : simd_(simd), stages_(std::move(stages)), pools_(pools) {}

  bool takes_output_stride() const override { return !pools_; }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const bool packs = stages_[0].packs_at_run_time();
    std::vector<kernels::Convolution> problems;
    Shape input = geometry.inputs[Chain::kInput];
    for (const ConvolutionStage& stage : stages_) {
      const Shape given = packs ? geometry.inputs[Chain::kOwn] : Shape();
      const ConvolutionShape& shape = problems.emplace_back(stage.problem(input, given)).shape;
      input = {shape.batch, shape.height.output, shape.width.output, shape.output_channels};
    }
    problems.back().output_stride = geometry.output_stride;
    const bool is_gated = stages_[0].is_gate();
    if (is_gated) {
      const int64_t images = geometry.inputs[Chain::kOwn][0];
      require(images == 1 || images == input[0], "{} gates do not fit {} images", images, input[0]);
      problems[0].weights_stride = images > 1 ? problems[0].shape.input_channels : 0;
    }
    // Weights that are only known at run time are packed into the scratch, each time.
    const size_t packing = packs ? round_up(kernels::packed_convolution_bytes(
                                                simd_, problems[0].shape, problems[0].method),
                                            kAlignment)
                                 : 0;
    const int threads = geometry.threads;
    const size_t scratch =
        kernels::convolution_chain_scratch_bytes(simd_, {problems, threads, pools_});
    return make_routine(packing + scratch, [=, this](const Call& call) mutable {
      kernels::Convolution& last = problems.back();
      if (packs) {
        auto* packed = reinterpret_cast<float*>(call.scratch);
        kernels::pack_convolution(simd_, call.team, last.shape, last.method,
                                  call.input(Chain::kOwn), packed);
        last.weights = packed;
      }
      for (size_t index = 0; index + 1 < problems.size(); ++index) {
        kernels::Convolution& stage = problems[index];
        (is_gated && index == 0 ? stage.weights : stage.epilogue.bias) =
            call.input(Chain::kOwn + index);
      }
      problems[0].input = call.input(Chain::kInput);
      last.epilogue = epilogue_of(call, last.epilogue.activation);
      last.output = call.output();
      kernels::convolve_chain(simd_, call.team,
                              {problems, threads, pools_, pools_ ? call.output(1) : nullptr},
                              call.scratch + packing);
    });
  }

 private:
  const kernels::Kernels& simd_;
  std::vector<ConvolutionStage> stages_;
  bool pools_;
};

/// Whether it is a 1x1 or a depthwise convolution of an image. Those do little work for each
/// element, and so gain by finding it in the cache.
bool is_light(const Compiler& compiler, const Node* node) {
  const Tensor* weights =
      node != nullptr && node->op == "Conv" ? compiler.weight(node->input(1)) : nullptr;
  if (weights == nullptr || node->output(0) == nullptr || known_rank(node->output(0)) != 4 ||
      may_read_planes(compiler, *node)) {
    return false;
  }
  const Shape& shape = weights->shape();
  const int64_t groups = node->attributes.integer("group", 1);
  return groups == 1 ? shape[2] * shape[3] == 1 : shape[0] == groups && shape[1] == 1;
}

/// The convolution that should be computed along with the chain, if any. A step ends where the
/// channels become fewer, so that what goes through memory is the narrowest tensor.
const Node* next_stage(const Compiler& compiler, const Chain& chain, const Taken& taken) {
  const Node* next = compiler.sole_reader(chain.result());
  if (chain.residual != nullptr || chain.earlier.size() + 1 == kernels::kMostStages ||
      !is_light(compiler, next) || taken.contains(next) || next->input(0) != chain.result()) {
    return nullptr;
  }
  if (gate_of(chain.head()) != nullptr) {
    return next;
  }
  if (!is_light(compiler, &chain.head())) {
    return nullptr;
  }
  const Shape& shape = compiler.weight(chain.head().input(1))->shape();
  return shape[0] >= shape[1] ? next : nullptr;
}

/// Adds the stages that follow, and the squeeze of a squeeze-excite block.
Chain with_later_stages(const Compiler& compiler, Chain chain, Taken& taken) {
  while (const Node* next = next_stage(compiler, chain, taken)) {
    std::vector<Chain> earlier = std::move(chain.earlier);
    earlier.push_back(std::move(chain));
    chain = {.nodes = {next}, .bias = next->input(2), .earlier = std::move(earlier)};
    taken.insert(next);
    extend_chain(compiler, chain, std::nullopt, taken);
  }
  for (const Node* reader : chain.result()->readers()) {
    if (!chain.earlier.empty() && compiler.contains(reader) && is_image_mean(compiler, *reader)) {
      taken.insert(chain.pool = reader);
      break;
    }
  }
  return chain;
}

}  // namespace

std::optional<Chain> convolution_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  // The output has a shape only if the shape rule has accepted the weights and the attributes.
  const size_t rank = known_rank(node.output(0));
  if (rank < 3 || rank > (node.op == "Conv" ? 5 : 4)) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}, .bias = node.input(2)};
  extend_chain(compiler, chain, std::nullopt, taken);
  return with_later_stages(compiler, std::move(chain), taken);
}

std::optional<Chain> gated_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  Chain chain{.nodes = {&node}, .bias = gate_of(node)};
  if (chain.bias == nullptr || next_stage(compiler, chain, taken) == nullptr) {
    return std::nullopt;
  }
  return with_later_stages(compiler, std::move(chain), taken);
}

Step convolution_step(const Compiler& compiler, const Chain& chain) {
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(layout, layout);
  std::vector<ConvolutionStage> stages;
  std::vector<const Node*> nodes;
  for (const Chain& stage : chain.earlier) {
    stages.emplace_back(compiler, stage);
    nodes.insert(nodes.end(), stage.nodes.begin(), stage.nodes.end());
    step.inputs.push_back({stage.bias, compiler.layout(stage.bias)});  // A gate is alike in both.
  }
  stages.emplace_back(compiler, chain);
  step.nodes.insert(step.nodes.begin(), nodes.begin(), nodes.end());
  const Node& first = *step.nodes[0];
  step.inputs[Chain::kInput] = {first.input(first.input(0) == gate_of(first) ? 1 : 0),
                                stages[0].reads_planar_input() ? kPlain : layout};
  if (stages[0].packs_at_run_time()) {
    step.inputs.push_back({chain.head().input(1)});
  }
  if (chain.pool != nullptr) {
    step.nodes.push_back(chain.pool);
    step.outputs.push_back({chain.pool->output(0)});
  }
  step.name = stages.size() > 1 ? "convolution chain" : stages[0].name();
  step.kernel =
      std::make_unique<Convolutions>(compiler.simd(), std::move(stages), chain.pool != nullptr);
  return step;
}

}  // namespace ferrule::cpu
