// ConvTranspose in one and two dimensions, channels last: a product gives what each input pixel
// contributes through each tap, and each output pixel then sums the contributions that reach it.

#include <algorithm>
#include <functional>
#include <vector>

#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"
#include "kernels/elementwise.h"
#include "kernels/gemm.h"
#include "kernels/transpose.h"

namespace ferrule::cpu {
namespace {

/// Below this many channels, a call of the vector kernel costs more than it saves.
constexpr int64_t kFewChannels = 8;

/// For each place along an axis of the result, the contributions that reach it.
class Sources {
 public:
  /// A contribution is at `pixel * pixel_stride + tap * tap_stride`.
  Sources(const WindowAxis& axis, int64_t pixel_stride, int64_t tap_stride) {
    for (int64_t place = 0; place < axis.input; ++place) {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t start = place + axis.pad_begin - tap * axis.dilation;
        if (start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.output) {
          offsets_.push_back(start / axis.stride * pixel_stride + tap * tap_stride);
        }
      }
      ends_.push_back(offsets_.size());
    }
  }

  int64_t places() const { return std::ssize(ends_) - 1; }

  std::span<const int64_t> of(int64_t place) const {
    return std::span(offsets_).subspan(ends_[place], ends_[place + 1] - ends_[place]);
  }

 private:
  std::vector<int64_t> offsets_;
  std::vector<size_t> ends_ = {0};
};

class TransposedConvolution final : public Kernel {
 public:
  TransposedConvolution(const Compiler& compiler, const Chain& chain)
      : simd_(compiler.simd()), window_(chain.head().attributes), activation_(chain.activation) {
    const Tensor& weights = *compiler.weight(chain.head().input(1));
    kernel_ = weights.shape().range(2, weights.rank());
    depth_ = weights.shape()[0];
    channels_ = weights.shape()[1];
    const int64_t taps = element_count(kernel_);
    columns_ = taps * channels_;
    packed_ =
        compiler.packed(weights, "transposed convolution",
                        kernels::packed_gemm_bytes(simd_, depth_, columns_), [&](float* data) {
                          std::vector<float> by_tap(weights.size());
                          kernels::transpose(simd_, compiler.team(), weights.raw(), depth_,
                                             channels_, taps, by_tap.data());
                          kernels::pack_gemm(simd_, compiler.team(), {by_tap.data(), columns_},
                                             depth_, columns_, data);
                        });
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[Chain::kInput];
    const auto [height, width] = as_image(window_.resolve(spatial_sizes(input), kernel_));
    const int64_t pixels = height.output * width.output;
    return make_routine(element_count(Shape{pixels, columns_}) * sizeof(float),
                        [this, pixels, batch = input[0],
                         rows = Sources(height, width.output * columns_, width.kernel * channels_),
                         columns = Sources(width, columns_, channels_)](const Call& call) {
                          for (int64_t image = 0; image < batch; ++image) {
                            multiply(call, image, pixels);
                            gather(call, image, rows, columns);
                          }
                        });
  }

 private:
  void multiply(const Call& call, int64_t image, int64_t pixels) const {
    kernels::gemm(simd_, call.team,
                  {.rows = pixels,
                   .columns = columns_,
                   .depth = depth_,
                   .a = call.input(Chain::kInput) + image * pixels * depth_,
                   .a_stride = depth_,
                   .weights = reinterpret_cast<const float*>(packed_.get()),
                   .c = reinterpret_cast<float*>(call.scratch),
                   .c_stride = columns_});
  }

  void add(const float* terms, float* sums) const {
    if (channels_ < kFewChannels) {
      std::transform(sums, sums + channels_, terms, sums, std::plus());
    } else {
      kernels::combine(simd_, kernels::Arithmetic::kAdd, {sums}, {terms}, channels_, sums);
    }
  }

  void gather(const Call& call, int64_t image, const Sources& rows, const Sources& columns) const {
    const auto* contributions = reinterpret_cast<const float*>(call.scratch);
    const int64_t pixels = rows.places() * columns.places();
    const int64_t first = image * pixels * channels_;
    const float* bias = call.input(Chain::kBias);
    const float* residual = call.input(Chain::kResidual);
    const int64_t cost = 2 * columns_ + kFewChannels;  // At most, with a stride of one.
    call.team.for_range(pixels, cost, [&](int64_t begin, int64_t end) {
      float* output = call.output() + first + begin * channels_;
      std::fill_n(output, (end - begin) * channels_, 0.0F);
      int64_t row = begin / columns.places();
      int64_t column = begin % columns.places();
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        float* sums = output + (pixel - begin) * channels_;
        for (const int64_t from_row : rows.of(row)) {
          for (const int64_t from_column : columns.of(column)) {
            add(contributions + from_row + from_column, sums);
          }
        }
        if (bias != nullptr) {
          add(bias, sums);
        }
        if (residual != nullptr) {
          add(residual + first + pixel * channels_, sums);
        }
        if (++column == columns.places()) {
          column = 0;
          ++row;
        }
      }
      Team alone;
      kernels::activate(simd_, alone, activation_, output, (end - begin) * channels_, output);
    });
  }

  const kernels::Kernels& simd_;
  TransposedWindow window_;
  kernels::Activation activation_;
  Shape kernel_;
  int64_t depth_;
  int64_t channels_;
  int64_t columns_;  // Of the product: taps times channels.
  WeightStore::Block packed_;
};

}  // namespace

std::optional<Chain> transposed_convolution_chain(const Compiler& compiler, const Node& node,
                                                  Taken& taken) {
  if (compiler.weight(node.input(1)) == nullptr || node.attributes.integer("group", 1) != 1) {
    return std::nullopt;
  }
  return convolution_chain(compiler, node, taken);
}

Step transposed_convolution_step(const Compiler& compiler, const Chain& chain) {
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(layout, layout);
  step.name = "transposed convolution";
  step.kernel = std::make_unique<TransposedConvolution>(compiler, chain);
  step.may_overwrite = 0;  // The sums start from zero, before the residual is read.
  return step;
}

}  // namespace ferrule::cpu
