#include "kernels/convolution_chain.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/reduction.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

using Stages = std::span<const Convolution>;

/// Of all the results between the stages of one band, which stay in the second cache.
constexpr int64_t kBandFloats = 48 << 10;

/// With fewer, the products of a band would spend their time on reading weights.
constexpr int64_t kFewestBandPixels = 8 * kTileRows;

/// A thread's part of an image repeats the rows around it, so it must have several of its own.
constexpr int64_t kFewestPartRows = 7;

int64_t output_row_floats(const Convolution& stage) {
  return stage.shape.width.output * stage.shape.output_channels;
}

/// The input rows that so many output rows span.
int64_t rows_read(const WindowAxis& height, int64_t rows) {
  return std::min((rows - 1) * height.stride + (height.kernel - 1) * height.dilation + 1,
                  height.input);
}

/// How a chain is cut. With no bands, the stages run one after another on the whole team.
struct Banding {
  int64_t band_rows = 0;  ///< Of the last stage's output.
  int64_t parts = 1;      ///< Of each image.

  Banding(Stages stages, int threads) {
    const ConvolutionShape& last = stages.back().shape;
    int64_t between = 0;
    int64_t weights = 0;
    for (const Convolution& stage : stages) {
      const ConvolutionShape& shape = stage.shape;
      between += &stage != &stages.back() ? output_row_floats(stage) * shape.height.output : 0;
      weights += shape.input_channels / shape.groups * shape.output_channels;
    }
    const int64_t height = last.height.output;
    const int64_t pixels = last.batch * height * last.width.output;
    if (pixels == 0 || between * last.batch <= 2 * kBandFloats) {
      return;
    }
    const int64_t most_parts = std::max<int64_t>(height / kFewestPartRows, 1);
    parts = threads == 1 ? 1 : ceil_div(threads * (most_parts >= 4 * threads ? 2 : 1), last.batch);
    // Three images on two threads would leave one idle for half of the time.
    while (8 * round_up(last.batch * parts, threads) > 9 * last.batch * parts) {
      ++parts;
    }
    const int64_t fewest_pixels = weights > 2 * kBandFloats ? kMostRows / 2 : kFewestBandPixels;
    if (parts <= most_parts && height * last.width.output / parts >= fewest_pixels) {
      const int64_t rows =
          std::max(kBandFloats * height / between, ceil_div(fewest_pixels, last.width.output));
      const int64_t part_rows = ceil_div(height, parts);
      band_rows = ceil_div(part_rows, std::max<int64_t>(part_rows / rows, 1));
    }
  }
};

/// The memory of one seat, or without bands of the whole team.
struct ChainSpace {
  std::array<float*, kMostStages> results{};
  std::byte* inner;
  size_t bytes;

  ChainSpace(const Kernels& kernels, Stages stages, int64_t band_rows, int threads,
             std::byte* memory) {
    ScratchLayout layout(memory);
    size_t inner_bytes = 0;
    int64_t rows = band_rows;
    for (size_t index = stages.size(); index-- > 0;) {
      ConvolutionShape shape = stages[index].shape;
      if (band_rows > 0) {
        shape.batch = 1;
        shape.height.output = rows;
        shape.height.input = rows = rows_read(shape.height, rows);
      }
      if (index + 1 < stages.size()) {
        results[index] = layout.take<float>(shape.batch * shape.height.output *
                                            output_row_floats(stages[index]));
      }
      inner_bytes =
          std::max(inner_bytes, convolution_scratch_bytes(kernels, shape, stages[index].method,
                                                          band_rows > 0 ? 1 : threads));
    }
    inner = layout.take<std::byte>(static_cast<int64_t>(inner_bytes));
    bytes = layout.bytes();
  }
};

/// Makes rows of one image from the top down. Each stage keeps the rows that the next band needs.
class RowMaker {
 public:
  RowMaker(const Kernels& kernels, Stages stages, const ChainSpace& space, int64_t image)
      : kernels_(kernels), stages_(stages), space_(space), image_(image) {}

  /// Writes the rows [begin, end) of a stage's output.
  void make(size_t index, int64_t begin, int64_t end, float* output) {
    Convolution part = stages_[index];
    const WindowAxis height = part.shape.height;
    const int64_t top = std::clamp<int64_t>(height.position(begin, 0), 0, height.input);
    const int64_t bottom =
        std::clamp(height.position(end - 1, height.kernel - 1) + 1, top, height.input);
    const int64_t row_floats = part.shape.width.input * part.shape.input_channels;
    part.input = index > 0 ? hold(index - 1, top, bottom)
                           : part.input + (image_ * height.input + top) * row_floats;
    part.output = output;
    part.weights += image_ * part.weights_stride;
    part.shape.batch = 1;
    part.shape.height.input = bottom - top;
    part.shape.height.output = end - begin;
    part.shape.height.pad_begin = top - height.position(begin, 0);
    part.epilogue = epilogue_from(with_stride(part.epilogue, part.shape.output_channels),
                                  (image_ * height.output + begin) * part.shape.width.output, 0);
    Team alone;
    convolve(kernels_, alone, part, space_.inner);
  }

 private:
  const float* hold(size_t index, int64_t begin, int64_t end) {
    float* rows = space_.results[index];
    const int64_t size = output_row_floats(stages_[index]);
    const auto [old_begin, old_end] = std::exchange(held_[index], {begin, end});
    const int64_t kept = std::max<int64_t>(old_end - begin, 0);
    if (kept > 0 && begin > old_begin) {
      std::copy_n(rows + (begin - old_begin) * size, kept * size, rows);
    }
    if (begin + kept < end) {
      make(index, begin + kept, end, rows + kept * size);
    }
    return rows;
  }

  const Kernels& kernels_;
  Stages stages_;
  const ChainSpace& space_;
  int64_t image_;
  std::array<std::pair<int64_t, int64_t>, kMostStages> held_{};
};

/// An image's mean is that of the means of its rows, which are taken while the rows are in cache.
size_t row_means_bytes(const ConvolutionChain& chain) {
  const ConvolutionShape& last = chain.stages.back().shape;
  const int64_t floats = chain.pools ? last.batch * last.height.output * last.output_channels : 0;
  return round_up(floats, kLineFloats) * sizeof(float);
}

/// `finished(team, first, count)` follows the making of rows, which count over the whole batch.
void make_rows(const Kernels& kernels, Team& team, Stages stages, int threads, std::byte* scratch,
               FunctionRef<void(Team&, int64_t, int64_t)> finished) {
  const Banding banding(stages, threads);
  const ChainSpace first_space(kernels, stages, banding.band_rows, threads, scratch);
  const Convolution& last = stages.back();
  const int64_t height = last.shape.height.output;
  if (banding.band_rows == 0) {
    for (size_t index = 0; index < stages.size(); ++index) {
      Convolution stage = stages[index];
      stage.input = index > 0 ? first_space.results[index - 1] : stage.input;
      stage.output = index + 1 < stages.size() ? first_space.results[index] : stage.output;
      convolve(kernels, team, stage, first_space.inner);
    }
    return finished(team, 0, last.shape.batch * height);
  }
  const int64_t row_stride =
      last.shape.width.output *
      (last.output_stride != 0 ? last.output_stride : last.shape.output_channels);
  team.for_each(last.shape.batch * banding.parts, [&](int64_t index, int seat) {
    const ChainSpace space(kernels, stages, banding.band_rows, threads,
                           scratch + seat * first_space.bytes);
    const int64_t image = index / banding.parts;
    const int64_t part = index % banding.parts;
    const int64_t end = height * (part + 1) / banding.parts;
    RowMaker maker(kernels, stages, space, image);
    Team alone;
    for (int64_t row = height * part / banding.parts; row < end; row += banding.band_rows) {
      const int64_t rows = std::min(banding.band_rows, end - row);
      maker.make(stages.size() - 1, row, row + rows,
                 last.output + (image * height + row) * row_stride);
      finished(alone, image * height + row, rows);
    }
  });
}

}  // namespace

size_t convolution_chain_scratch_bytes(const Kernels& kernels, const ConvolutionChain& chain) {
  const int64_t band_rows = Banding(chain.stages, chain.threads).band_rows;
  const ChainSpace space(kernels, chain.stages, band_rows, chain.threads, nullptr);
  return row_means_bytes(chain) + space.bytes * (band_rows > 0 ? chain.threads : 1);
}

void convolve_chain(const Kernels& kernels, Team& team, const ConvolutionChain& chain,
                    std::byte* scratch) {
  const Convolution& last = chain.stages.back();
  const int64_t width = last.shape.width.output;
  const int64_t channels = last.shape.output_channels;
  auto* row_means = reinterpret_cast<float*>(scratch);
  make_rows(kernels, team, chain.stages, chain.threads, scratch + row_means_bytes(chain),
            [&](Team& makers, int64_t first, int64_t count) {
              if (chain.pools) {
                reduce(kernels, makers,
                       {ReductionKind::kMean, count, width, channels,
                        last.output + first * width * channels, row_means + first * channels});
              }
            });
  if (chain.pools) {
    reduce(kernels, team,
           {ReductionKind::kMean, last.shape.batch, last.shape.height.output, channels, row_means,
            chain.means});
  }
}

}  // namespace ferrule::kernels
