// Winograd convolution, on batches of tiles: transform their inputs, do one product over the
// channels for each point, and transform the results back.

#include <algorithm>
#include <array>

#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kMostPoints = 36;

// A thread that works alone reads all the weights for each batch, so they must fit the last cache.
// Its batches are small, so that their points stay in the second.
constexpr int64_t kMostWeightsAlone = 768 << 10;
constexpr int64_t kBatchAlone = 4 * kTileRows;
constexpr int64_t kSmallestBatchAlone = 2 * kTileRows;
constexpr int64_t kBatchTogether = 12 * kTileRows;

struct Form {
  int64_t side;  ///< Of a tile of the output.
  WinogradTransforms Primitives::*transforms;

  constexpr int64_t patch() const { return side + 2; }
  constexpr int64_t points() const { return patch() * patch(); }
  int64_t tiles(const ConvolutionShape& shape) const {
    return shape.batch * ceil_div(shape.height.output, side) * ceil_div(shape.width.output, side);
  }
};

constexpr Form kForm2 = {2, &Primitives::winograd2};
constexpr Form kForm4 = {4, &Primitives::winograd4};

/// Dense [points, tiles, channels], with each row padded to whole cache lines.
struct Points {
  int64_t tile_stride;
  int64_t point_stride;  // An odd number of lines, which spreads the points over the cache's sets.
  float* data;

  Points(const Form& form, int64_t tiles, int64_t channels, ScratchLayout& layout)
      : tile_stride(round_up(channels, kLineFloats)),
        point_stride(tiles * tile_stride | kLineFloats),
        data(layout.take<float>(form.points() * point_stride)) {}
};

/// The scratch for one batch.
struct Workspace {
  ScratchLayout layout;
  float* zeros;
  Points inputs;
  Points products;

  Workspace(const Form& form, const ConvolutionShape& shape, int64_t tiles, std::byte* memory)
      : layout(memory),
        zeros(layout.take<float>(shape.input_channels)),
        inputs(form, tiles, shape.input_channels, layout),
        products(form, tiles, shape.output_channels, layout) {}
};

size_t workspace_bytes(const Form& form, const ConvolutionShape& shape, int64_t batch) {
  return Workspace(form, shape, std::min(form.tiles(shape), batch), nullptr).layout.bytes();
}

/// The first output pixel of a tile.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;

  Corner(const Form& form, const ConvolutionShape& shape, int64_t tile) {
    const int64_t across = ceil_div(shape.width.output, form.side);
    const int64_t down = ceil_div(shape.height.output, form.side);
    image = tile / across / down;
    y = tile / across % down * form.side;
    x = tile % across * form.side;
  }
};

/// Convolves the tiles [first, first + count).
class Batch {
 public:
  Batch(const Primitives& simd, const Form& form, const Convolution& problem, int64_t first,
        int64_t count, std::byte* scratch)
      : simd_(simd),
        form_(form),
        problem_(problem),
        shape_(problem.shape),
        first_(first),
        count_(count),
        space_(form, shape_, count, scratch) {}

  void run(Team& team) const {
    std::fill_n(space_.zeros, shape_.input_channels, 0.0F);
    team.for_range(count_, form_.points() * shape_.input_channels, [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) {
        transform_input(tile);
      }
    });
    multiply(team);
    team.for_range(count_, form_.points() * shape_.output_channels,
                   [&](int64_t begin, int64_t end) {
                     for (int64_t tile = begin; tile < end; ++tile) {
                       transform_output(tile);
                     }
                   });
  }

 private:
  void transform_input(int64_t tile) const {
    const Corner corner(form_, shape_, first_ + tile);
    const WindowAxis height = shape_.height;
    const WindowAxis width = shape_.width;
    std::array<const float*, kMostPoints> pixels;
    const float** pixel = pixels.data();
    for (int64_t row = 0; row < form_.patch(); ++row) {
      const int64_t y = height.position(corner.y, row);
      for (int64_t column = 0; column < form_.patch(); ++column) {
        const int64_t x = width.position(corner.x, column);
        const int64_t index = (corner.image * height.input + y) * width.input + x;
        *pixel++ = height.contains(y) && width.contains(x)
                       ? problem_.input + index * shape_.input_channels
                       : space_.zeros;
      }
    }
    const Points& inputs = space_.inputs;
    (simd_.*form_.transforms)
        .input(pixels.data(), shape_.input_channels, inputs.data + tile * inputs.tile_stride,
               inputs.point_stride);
  }

  void multiply(Team& team) const {
    const Points& inputs = space_.inputs;
    const Points& products = space_.products;
    const Tiling tiling(simd_,
                        {form_.points(), count_, shape_.output_channels, shape_.input_channels},
                        team.size());
    team.for_each(tiling.blocks(), [&](int64_t index, int /*seat*/) {
      const OutputBlock block = tiling.block(index);
      Product product = tiling.product(index, problem_.weights);
      product.c = products.data + block.product * products.point_stride +
                  block.row * products.tile_stride + block.column;
      product.c_stride = products.tile_stride;
      const float* rows =
          inputs.data + block.product * inputs.point_stride + block.row * inputs.tile_stride;
      multiply_matrix(simd_, rows, inputs.tile_stride, shape_.input_channels, product);
    });
  }

  void transform_output(int64_t tile) const {
    const Corner corner(form_, shape_, first_ + tile);
    const int64_t height = shape_.height.output;
    const int64_t width = shape_.width.output;
    const int64_t pixel = (corner.image * height + corner.y) * width + corner.x;
    const Points& products = space_.products;
    (simd_.*form_.transforms)
        .output(products.data + tile * products.tile_stride, products.point_stride,
                shape_.output_channels, std::min(form_.side, height - corner.y),
                std::min(form_.side, width - corner.x), width,
                problem_.output + pixel * problem_.output_stride, problem_.output_stride,
                epilogue_from(problem_.epilogue, pixel, 0));
  }

  const Primitives& simd_;
  const Form& form_;
  const Convolution& problem_;
  const ConvolutionShape& shape_;
  int64_t first_;
  int64_t count_;
  Workspace space_;
};

template <const Form& kForm>
int64_t winograd_packed_size(const Primitives& simd, const ConvolutionShape& shape) {
  return kForm.points() * packed_floats(simd, shape.input_channels, shape.output_channels);
}

/// Each point is a matrix [input channels, output channels] in panels.
template <const Form& kForm>
void pack_winograd(const Primitives& simd, Team& team, const ConvolutionShape& shape,
                   const float* weights, float* packed) {
  const int64_t channels = shape.input_channels;
  const int64_t width = simd.panel_width;
  const int64_t point_stride = packed_floats(simd, channels, shape.output_channels);
  const int64_t panels = ceil_div(shape.output_channels, width);
  team.for_range(panels, kForm.points() * channels * width, [&](int64_t begin, int64_t end) {
    constexpr int64_t kRun = 512;  // Floats of a panel that are transformed at a time.
    std::array<float, kTaps * kRun> taps;
    for (int64_t column = begin * width; column < end * width; column += width) {
      const int64_t columns = std::min(width, shape.output_channels - column);
      for (int64_t first = 0; first < channels; first += kRun / width) {
        const int64_t count = std::min(kRun / width, channels - first);
        if (columns < width) {
          taps.fill(0);
        }
        for (int64_t i = 0; i < count; ++i) {
          simd.transpose(weights + (column * channels + first + i) * kTaps, channels * kTaps,
                         columns, kTaps, taps.data() + i * width, count * width);
        }
        (simd.*kForm.transforms)
            .weights(taps.data(), count * width, packed + column * channels + first * width,
                     point_stride);
      }
    }
  });
}

template <const Form& kForm>
size_t winograd_scratch_bytes(const Primitives& /*simd*/, const ConvolutionShape& shape,
                              int threads) {
  return std::max(workspace_bytes(kForm, shape, kBatchAlone) * threads,
                  workspace_bytes(kForm, shape, kBatchTogether));
}

/// Either each thread takes batches of its own, or the team shares each step of each batch.
template <const Form& kForm>
void run_winograd(const Primitives& simd, Team& team, const Convolution& problem,
                  std::byte* scratch) {
  const int64_t tiles = kForm.tiles(problem.shape);
  const auto run_batch = [&](int64_t index, int64_t batches, Team& workers, std::byte* memory) {
    const int64_t first = tiles * index / batches;
    Batch(simd, kForm, problem, first, tiles * (index + 1) / batches - first, memory).run(workers);
  };
  if (winograd_packed_size<kForm>(simd, problem.shape) <= kMostWeightsAlone &&
      tiles >= kSmallestBatchAlone * team.size()) {
    const int64_t batches = round_up(ceil_div(tiles, kBatchAlone), team.size());
    const size_t seat_bytes = workspace_bytes(kForm, problem.shape, kBatchAlone);
    team.for_each(batches, [&](int64_t index, int seat) {
      Team alone;
      run_batch(index, batches, alone, scratch + seat * seat_bytes);
    });
    return;
  }
  const int64_t batches = ceil_div(tiles, kBatchTogether);
  for (int64_t index = 0; index < batches; ++index) {
    run_batch(index, batches, team, scratch);
  }
}

}  // namespace

const ConvolutionSteps kWinograd2Steps = {winograd_packed_size<kForm2>, pack_winograd<kForm2>,
                                          winograd_scratch_bytes<kForm2>, run_winograd<kForm2>};
const ConvolutionSteps kWinograd4Steps = {winograd_packed_size<kForm4>, pack_winograd<kForm4>,
                                          winograd_scratch_bytes<kForm4>, run_winograd<kForm4>};

}  // namespace ferrule::kernels
