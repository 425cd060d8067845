// MatMulInteger, and ConvInteger in one and two dimensions, channels last.

#include <string>
#include <tuple>

#include "base/format.h"
#include "cpu/rescaling.h"
#include "cpu/steps/quantization.h"
#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"
#include "ops/linear/batches.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

using kernels::ConvolutionShape;

/// A product or a convolution whose weights are packed at load.
class ByConstant final : public Kernel {
 public:
  ByConstant(const Compiler& compiler, const Chain& chain) : simd_(compiler.simd()), chain_(chain) {
    const Node& node = chain.head();
    const Tensor& codes = *compiler.weight(node.input(1));
    const Shape& sizes = codes.shape();
    kernels::IntegerWeights weights{.codes = codes.raw<uint8_t>(),
                                    .is_signed = is_int8(node.input(1))};
    if (node.op == "ConvInteger") {
      window_.emplace(node.attributes);
      kernel_ = Shape(sizes.range(2, sizes.size()));
      const int64_t groups = node.attributes.integer("group", 1);
      shape_ = {.input_channels = sizes[1] * groups,
                .output_channels = sizes[0],
                .groups = groups,
                .height = {.kernel = kernel_.size() == 2 ? kernel_[0] : 1},
                .width = {.kernel = kernel_.back()}};
      weights.column_stride = codes.size() / sizes[0];
      weights.depth_stride = 1;
    } else {
      shape_ = kernels::product_shape(0, sizes[1], sizes[0]);
      weights.column_stride = 1;
      weights.depth_stride = sizes[1];
    }
    std::string form = text("{} of {} in {} groups less ", node.op, codes.element(), shape_.groups);
    if (const Tensor* zeros = compiler.weight(node.input(3))) {
      weights.zeros = zeros->raw<uint8_t>();
      weights.has_one_zero = zeros->size() == 1;
      form.append(zeros->raw<char>(), zeros->size());
    }
    packed_ = compiler.packed(
        codes, form, kernels::packed_integer_convolution_bytes(simd_, shape_), [&](float* data) {
          kernels::pack_integer_convolution(simd_, compiler.team(), shape_, weights,
                                            reinterpret_cast<std::byte*>(data));
        });
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const ConvolutionShape shape = shape_for(geometry.inputs[Chain::kInput]);
    return make_routine(kernels::integer_convolution_scratch_bytes(simd_, shape, geometry.threads),
                        [this, shape](const Call& call) {
                          kernels::Quantization quantization;
                          kernels::IntegerConvolution problem = chain_.problem(call, quantization);
                          problem.shape = shape;
                          problem.weights = packed_.get();
                          kernels::convolve(simd_, call.team, problem, call.scratch);
                        });
  }

 private:
  ConvolutionShape shape_for(const Shape& input) const {
    if (!window_) {
      return kernels::product_shape(element_count(input) / shape_.input_channels,
                                    shape_.output_channels, shape_.input_channels);
    }
    ConvolutionShape shape = shape_;
    shape.batch = input[0];
    std::tie(shape.height, shape.width) = as_image(window_->resolve(spatial_sizes(input), kernel_));
    return shape;
  }

  const kernels::Kernels& simd_;
  IntegerChain chain_;
  std::optional<Window> window_;
  Shape kernel_;
  ConvolutionShape shape_;  // As far as the weights tell it.
  WeightStore::Block packed_;
};

/// Products whose right operands are packed at each run, as in attention.
class ByVariable final : public Kernel {
 public:
  enum Input { kCodes = IntegerChain::kOwn, kZero };

  ByVariable(const kernels::Kernels& simd, const Chain& chain)
      : simd_(simd),
        chain_(chain),
        is_signed_(is_int8(chain.head().input(1))),
        output_width_(element_size(chain.result()->type.element)) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const MatMulBatches batches(geometry.inputs[Chain::kInput], geometry.inputs[kCodes]);
    const ProductSize size = batches.size();
    const ConvolutionShape shape = kernels::product_shape(size.rows, size.columns, size.depth);
    // With enough products, each thread does whole ones. Otherwise all work on each.
    const bool apart = batches.count() >= 2 * int64_t{geometry.threads};
    const size_t each = packed_bytes(shape) + kernels::integer_convolution_scratch_bytes(
                                                  simd_, shape, apart ? 1 : geometry.threads);
    return make_routine(apart ? each * geometry.threads : each, [=, this](const Call& call) {
      if (apart) {
        call.team.for_each(batches.count(), [&](int64_t batch, int seat) {
          Team alone;
          multiply(call, alone, batches, batch, call.scratch + seat * each);
        });
        return;
      }
      for (int64_t batch = 0; batch < batches.count(); ++batch) {
        multiply(call, call.team, batches, batch, call.scratch);
      }
    });
  }

 private:
  size_t packed_bytes(const ConvolutionShape& shape) const {
    return round_up(kernels::packed_integer_convolution_bytes(simd_, shape), kAlignment);
  }

  void multiply(const Call& call, Team& team, const MatMulBatches& batches, int64_t batch,
                std::byte* scratch) const {
    const ProductSize size = batches.size();
    kernels::Quantization quantization;
    kernels::IntegerConvolution problem = chain_.problem(call, quantization);
    problem.shape = kernels::product_shape(size.rows, size.columns, size.depth);
    problem.input += batches.a_offset(batch);
    problem.weights = scratch;
    problem.output = call.outputs[0] + batches.result_offset(batch) * output_width_;
    if (problem.rescaling.epilogue.residual != nullptr) {
      problem.rescaling.epilogue.residual += batches.result_offset(batch);
    }
    kernels::pack_integer_convolution(
        simd_, team, problem.shape,
        {.codes = call.input<uint8_t>(kCodes) + batches.b_offset(batch),
         .column_stride = 1,
         .depth_stride = size.columns,
         .is_signed = is_signed_,
         .zeros = call.input<uint8_t>(kZero)},
        scratch);
    kernels::convolve(simd_, team, problem, scratch + packed_bytes(problem.shape));
  }

  const kernels::Kernels& simd_;
  IntegerChain chain_;
  bool is_signed_;
  size_t output_width_;
};

/// Whether the weights are a constant of this rank, and their zero point is constant too.
bool has_constant_weights(const Compiler& compiler, const Node& node, size_t rank) {
  const Tensor* codes = compiler.weight(node.input(1));
  return codes != nullptr && codes->rank() == rank && codes->size() > 0 &&
         (node.input(3) == nullptr || compiler.weight(node.input(3)) != nullptr);
}

}  // namespace

std::optional<Chain> integer_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  // The output has a shape only if the shape rule has accepted the weights and the attributes.
  const size_t rank = known_rank(node.output(0));
  const bool is_convolution = node.op == "ConvInteger";
  const bool applies =
      is_convolution
          ? (rank == 3 || rank == 4) && has_constant_weights(compiler, node, rank)
          : rank > 0 && (has_constant_weights(compiler, node, 2) ||
                         (known_rank(node.input(1)) > 1 && has_one_value(node.input(3))));
  if (!applies || !has_one_value(node.input(2))) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}};
  extend_integer_chain(compiler, chain, is_convolution ? rank - 2 : 0, taken);
  return chain;
}

Step integer_step(const Compiler& compiler, const Chain& chain) {
  const Node& node = chain.head();
  const bool is_convolution = node.op == "ConvInteger";
  Step step =
      IntegerChain::step(chain, is_convolution ? Layout{known_rank(node.output(0))} : kPlain);
  step.name = is_convolution ? "integer convolution" : "integer product";
  if (is_convolution || has_constant_weights(compiler, node, 2)) {
    step.kernel = std::make_unique<ByConstant>(compiler, chain);
  } else {
    step.inputs.insert(step.inputs.end(), {Operand{node.input(1)}, Operand{node.input(3)}});
    step.kernel = std::make_unique<ByVariable>(compiler.simd(), chain);
  }
  return step;
}

}  // namespace ferrule::cpu
