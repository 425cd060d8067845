// A product gives what each input pixel contributes through each tap, and the contributions are
// then added to the output pixels that they reach. Its columns are taps times output channels, so
// it suits a transposed convolution, and an ordinary one with too few channels to fill the lanes.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cancellation.h"
#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/transposed_convolution.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// The contributions of a tile stay in the second cache, unless its product would be too low.
constexpr int64_t kTileFloats = 48 << 10;
constexpr int64_t kFewestTilePixels = 8 * kTileRows;

struct Stretch {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

int64_t divide_up(int64_t dividend, int64_t divisor) {
  return dividend > 0 ? ceil_div(dividend, divisor) : dividend / divisor;
}

/// Through tap t, source i reaches the place `i * stride + t * step + offset`.
struct ScatterAxis {
  int64_t sources;
  int64_t places;
  int64_t taps;
  int64_t stride;
  int64_t step;
  int64_t offset;

  int64_t place(int64_t source, int64_t tap) const { return source * stride + tap * step + offset; }

  Stretch reaching(Stretch part, int64_t tap) const {
    const auto first = [&](int64_t bound) {
      return std::clamp<int64_t>(divide_up(bound - place(0, tap), stride), 0, sources);
    };
    return {first(part.begin), first(part.end)};
  }

  Stretch reaching(Stretch part) const {
    const Stretch one = reaching(part, 0);
    const Stretch other = reaching(part, taps - 1);
    return {std::min(one.begin, other.begin), std::max(one.end, other.end)};
  }

  /// How many more sources than its own reach a part.
  int64_t halo() const { return ceil_div((taps - 1) * std::abs(step), stride); }
  int64_t most_reaching(int64_t length) const {
    return std::min(ceil_div(length, stride) + halo(), sources);
  }
};

struct Scatter {
  int64_t batch;
  int64_t depth;
  int64_t channels;
  ScatterAxis height;
  ScatterAxis width;
  int64_t groups = 1;

  /// Then a contribution is an input times a weight, and all the channels make one block.
  bool is_depthwise() const { return groups > 1 && groups == depth && groups == channels; }
  /// Otherwise each group is a block, with a product and a part of each row of its own.
  int64_t blocks() const { return is_depthwise() ? 1 : groups; }
  int64_t block_depth() const { return depth / groups; }
  int64_t block_channels() const { return channels / blocks(); }
  int64_t columns() const { return height.taps * width.taps * block_channels(); }
  int64_t block_floats() const { return round_up(columns(), kLineFloats); }
  int64_t row_floats() const { return blocks() * block_floats(); }
  int64_t block_weights(const Primitives& simd) const {
    return packed_floats(simd, block_depth(), columns());
  }
};

Scatter transposed_scatter(const ConvolutionShape& shape) {
  const auto axis = [](const WindowAxis& a) {
    return ScatterAxis{a.output, a.input, a.kernel, a.stride, a.dilation, -a.pad_begin};
  };
  return {shape.batch,        shape.output_channels, shape.input_channels,
          axis(shape.height), axis(shape.width),     shape.groups};
}

Scatter ordinary_scatter(const ConvolutionShape& shape) {
  const auto axis = [](const WindowAxis& a) {
    return ScatterAxis{a.input, a.output, a.kernel, 1, -a.dilation, a.pad_begin};
  };
  return {shape.batch, shape.input_channels, shape.output_channels, axis(shape.height),
          axis(shape.width)};
}

/// The size of the output's tiles. The sources around a tile are multiplied for each tile that they
/// reach, so tiles are about square, and large beside that halo.
struct ScatterTiles {
  int64_t height;
  int64_t width;
  int64_t floats;  ///< Of the contributions to one.

  explicit ScatterTiles(const Scatter& scatter) {
    const int64_t pixels =
        std::max(kTileFloats / std::max<int64_t>(scatter.blocks() * scatter.columns(), 1),
                 kFewestTilePixels);
    const auto side = [](const ScatterAxis& axis, int64_t sources) {
      const int64_t most = std::max({sources, 4 * (axis.halo() - 1), int64_t{1}}) * axis.stride;
      const int64_t parts = std::max<int64_t>(ceil_div(axis.places, most), 1);
      return std::max(round_up(ceil_div(axis.places, parts), axis.stride), axis.stride);
    };
    height = side(scatter.height, static_cast<int64_t>(std::sqrt(pixels) / 2));
    width = side(scatter.width, pixels / (height / scatter.height.stride));
    floats = scatter.height.most_reaching(height) * scatter.width.most_reaching(width) *
             scatter.row_floats();
  }
};

class ScatteredTile {
 public:
  ScatteredTile(const Primitives& simd, const Scatter& scatter, const Convolution& problem,
                int64_t image, Stretch rows, Stretch columns)
      : simd_(simd),
        scatter_(scatter),
        problem_(problem),
        image_(image),
        rows_(rows),
        columns_(columns),
        source_rows_(scatter.height.reaching(rows)),
        source_columns_(scatter.width.reaching(columns)),
        stride_(scatter.row_floats()) {}

  void run(float* contributions) const {
    if (!scatter_.is_depthwise()) {
      multiply(contributions);
    }
    Checkpoints checkpoints;
    for (int64_t y = rows_.begin; y < rows_.end; ++y) {
      start_row(y);
    }
    for (int64_t tap_y = 0; tap_y < scatter_.height.taps; ++tap_y) {
      for (int64_t tap_x = 0; tap_x < scatter_.width.taps; ++tap_x) {
        add_tap(contributions, tap_y, tap_x);
        checkpoints.pass(rows_.size() * columns_.size());
      }
    }
    const Activation& activation = problem_.epilogue.activation;
    const bool is_dense = problem_.output_stride == scatter_.channels;
    const int64_t run = is_dense ? columns_.size() : 1;
    for (int64_t y = rows_.begin; y < rows_.end && activation.kind != Activation::kNone; ++y) {
      for (int64_t x = columns_.begin; x < columns_.end; x += run) {
        simd_.activate(activation, output(y, x), run * scatter_.channels, output(y, x));
      }
    }
  }

 private:
  int64_t pixel(int64_t y, int64_t x) const {
    return (image_ * scatter_.height.places + y) * scatter_.width.places + x;
  }

  float* output(int64_t y, int64_t x) const {
    return problem_.output + pixel(y, x) * problem_.output_stride;
  }

  void multiply(float* contributions) const {
    const int64_t across = source_columns_.size();
    const int64_t count = source_rows_.size() * across;
    std::array<const float*, kMostRows> pointers;
    int64_t y = image_ * scatter_.height.sources + source_rows_.begin;
    int64_t x = source_columns_.begin;
    for (int64_t first = 0; first < count; first += kMostRows) {
      check_cancelled();
      const int64_t rows = std::min(kMostRows, count - first);
      for (int64_t row = 0; row < rows; ++row) {
        pointers[row] = problem_.input + (y * scatter_.width.sources + x) * scatter_.depth;
        if (++x == source_columns_.end) {
          x = source_columns_.begin;
          ++y;
        }
      }
      const int64_t depth = scatter_.block_depth();
      for (int64_t block = 0; block < scatter_.blocks(); ++block) {
        multiply_in_slices(simd_, simd_.multiply,
                           {.rows = rows,
                            .columns = round_up(scatter_.columns(), simd_.lanes),
                            .a = {pointers.data(), depth},
                            .a_offset = block * depth,
                            .b = problem_.weights + block * scatter_.block_weights(simd_),
                            .panel_stride = depth * simd_.panel_width,
                            .c = contributions + first * stride_ + block * scatter_.block_floats(),
                            .c_stride = stride_});
      }
    }
  }

  /// output = a + b, for pixels that are `stride` apart. Vectors do not pay for a few channels.
  void add(Operand a, Operand b, int64_t pixels, int64_t channels, float* output,
           int64_t stride) const {
    constexpr int64_t kFewestForVectors = 4;
    if (channels >= kFewestForVectors) {
      simd_.combine(Arithmetic::kAdd, a, b, {pixels, channels, output, stride});
      return;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      const float* x = a.data + (a.is_scalar ? 0 : channel);
      const float* y = b.data + (b.is_scalar ? 0 : channel);
      for (int64_t index = 0; index < pixels; ++index) {
        output[index * stride + channel] = x[index * a.row_stride] + y[index * b.row_stride];
      }
    }
  }

  void start_row(int64_t y) const {
    static constexpr float kZero = 0;
    const Epilogue epilogue = epilogue_from(problem_.epilogue, pixel(y, columns_.begin), 0);
    const auto or_zero = [](const float* data, int64_t stride) {
      return data != nullptr ? Operand{data, false, stride} : Operand{&kZero, true};
    };
    add(or_zero(epilogue.bias, 0), or_zero(epilogue.residual, epilogue.residual_stride),
        columns_.size(), scatter_.channels, output(y, columns_.begin), problem_.output_stride);
  }

  void add_tap(float* contributions, int64_t tap_y, int64_t tap_x) const {
    const Stretch ys = scatter_.height.reaching(rows_, tap_y);
    const Stretch xs = scatter_.width.reaching(columns_, tap_x);
    const int64_t stride = scatter_.width.stride * problem_.output_stride;
    const int64_t channels = scatter_.block_channels();
    const int64_t column = (tap_y * scatter_.width.taps + tap_x) * channels;
    for (int64_t y = ys.begin; y < ys.end && xs.size() > 0; ++y) {
      float* sums = output(scatter_.height.place(y, tap_y), scatter_.width.place(xs.begin, tap_x));
      if (scatter_.is_depthwise()) {
        // One row of contributions at a time stays in the first cache.
        const int64_t source =
            (image_ * scatter_.height.sources + y) * scatter_.width.sources + xs.begin;
        simd_.combine(Arithmetic::kMultiply, {problem_.input + source * channels, false, channels},
                      {problem_.weights + column, false, 0},
                      {xs.size(), channels, contributions, channels});
        add({sums, false, stride}, {contributions, false, channels}, xs.size(), channels, sums,
            stride);
        continue;
      }
      const int64_t source =
          (y - source_rows_.begin) * source_columns_.size() + xs.begin - source_columns_.begin;
      for (int64_t block = 0; block < scatter_.blocks(); ++block, sums += channels) {
        const float* part = contributions + source * stride_ + block * scatter_.block_floats();
        add({sums, false, stride}, {part + column, false, stride_}, xs.size(), channels, sums,
            stride);
      }
    }
  }

  const Primitives& simd_;
  const Scatter& scatter_;
  const Convolution& problem_;
  int64_t image_;
  Stretch rows_;
  Stretch columns_;
  Stretch source_rows_;
  Stretch source_columns_;
  int64_t stride_;  // Between the contributions of two sources.
};

void run_scatter(const Primitives& simd, Team& team, const Scatter& scatter,
                 const Convolution& problem, std::byte* scratch) {
  const ScatterTiles tiles(scatter);
  const int64_t down = ceil_div(scatter.height.places, tiles.height);
  const int64_t across = ceil_div(scatter.width.places, tiles.width);
  team.for_each(scatter.batch * down * across, [&](int64_t index, int seat) {
    const int64_t y = index / across % down * tiles.height;
    const int64_t x = index % across * tiles.width;
    ScatteredTile(simd, scatter, problem, index / across / down,
                  {y, std::min(y + tiles.height, scatter.height.places)},
                  {x, std::min(x + tiles.width, scatter.width.places)})
        .run(reinterpret_cast<float*>(scratch) + seat * tiles.floats);
  });
}

/// Packs one block. The weight from its input channel d to its output channel c through tap t is at
/// `d * depth_stride + c * channel_stride + t`.
void pack_scatter(const Primitives& simd, Team& team, const Scatter& scatter, const float* weights,
                  int64_t depth_stride, int64_t channel_stride, float* packed) {
  const int64_t width = simd.panel_width;
  const int64_t columns = scatter.columns();
  const int64_t depth = scatter.block_depth();
  const int64_t channels = scatter.block_channels();
  team.for_range(ceil_div(columns, width), depth * width, [&](int64_t begin, int64_t end) {
    std::fill(packed + begin * width * depth, packed + end * width * depth, 0.0F);
    for (int64_t column = begin * width; column < std::min(end * width, columns); ++column) {
      const float* source = weights + column % channels * channel_stride + column / channels;
      float* target = packed + (column - column % width) * depth + column % width;
      for (int64_t step = 0; step < depth; ++step) {
        target[step * width] = source[step * depth_stride];
      }
    }
  });
}

int64_t scattered_packed_size(const Primitives& simd, const ConvolutionShape& shape) {
  return packed_floats(simd, shape.input_channels, ordinary_scatter(shape).columns());
}

void pack_scattered(const Primitives& simd, Team& team, const ConvolutionShape& shape,
                    const float* weights, float* packed) {
  const int64_t taps = shape.height.kernel * shape.width.kernel;
  pack_scatter(simd, team, ordinary_scatter(shape), weights, taps, shape.input_channels * taps,
               packed);
}

size_t scattered_scratch_bytes(const Primitives& /*simd*/, const ConvolutionShape& shape,
                               int threads) {
  return ScatterTiles(ordinary_scatter(shape)).floats * threads * sizeof(float);
}

void run_scattered(const Primitives& simd, Team& team, const Convolution& problem,
                   std::byte* scratch) {
  run_scatter(simd, team, ordinary_scatter(problem.shape), problem, scratch);
}

}  // namespace

const ConvolutionSteps kScatteredSteps = {scattered_packed_size, pack_scattered,
                                          scattered_scratch_bytes, run_scattered};

size_t packed_transposed_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape) {
  const Scatter scatter = transposed_scatter(shape);
  return scatter.blocks() * scatter.block_weights(kernels.simd) * sizeof(float);
}

void pack_transposed_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                                 const float* weights, float* packed) {
  const Scatter scatter = transposed_scatter(shape);
  for (int64_t block = 0; block < scatter.blocks(); ++block) {
    pack_scatter(kernels.simd, team, scatter,
                 weights + block * scatter.block_depth() * scatter.columns(), scatter.columns(),
                 shape.height.kernel * shape.width.kernel,
                 packed + block * scatter.block_weights(kernels.simd));
  }
}

size_t transposed_convolution_scratch_bytes(const Kernels& /*kernels*/,
                                            const ConvolutionShape& shape, int threads) {
  return ScatterTiles(transposed_scatter(shape)).floats * threads * sizeof(float);
}

void convolve_transposed(const Kernels& kernels, Team& team, const Convolution& problem,
                         std::byte* scratch) {
  run_scatter(kernels.simd, team, transposed_scatter(problem.shape),
              with_strides(problem, problem.shape.input_channels), scratch);
}

}  // namespace ferrule::kernels
