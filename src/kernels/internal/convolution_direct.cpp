// A convolution as a product: a row for each output pixel, and in it a segment for each tap, which
// points at that tap's input pixel or at padding. Nothing is copied, unless the input is staged.

#include <algorithm>

#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// Segments this short cost more to start than to run.
constexpr int64_t kFewChannels = 8;

/// How the product reads the input.
struct Reading {
  /// The input is first copied to channels-last rows that include their padding.
  bool is_staged;
  /// Across the image that is read. With no padding to step around, the taps of a kernel row are
  /// contiguous, and count as one.
  WindowAxis width;
  int64_t segments;
  int64_t segment_depth;

  explicit Reading(const ConvolutionShape& shape)
      : width(shape.width), segment_depth(shape.input_channels / shape.groups) {
    const bool can_merge = shape.groups == 1 && width.dilation == 1 && width.kernel > 1;
    const int64_t span = width.output > 0 ? width.position(width.output - 1, width.kernel - 1) -
                                                width.position(0, 0) + 1
                                          : 0;
    const bool is_padded = width.pad_begin > 0 || span - width.pad_begin > width.input;
    is_staged = shape.planar_input || (can_merge && is_padded && segment_depth <= kFewChannels);
    if (is_staged) {
      width.input = span;
      width.pad_begin = 0;
    }
    if (can_merge && segment_depth <= kFewChannels) {
      segment_depth *= width.kernel;
      width.kernel = 1;
    }
    segments = shape.layers.kernel * shape.height.kernel * width.kernel;
  }
};

struct Scratch {
  float* staged;
  float* padding;
  int64_t table_size;
  const float** tables;  // One for each seat.
  size_t bytes;

  Scratch(const ConvolutionShape& shape, const Reading& reading, int threads, std::byte* memory) {
    const int64_t input_rows = shape.input_rows();
    const int64_t pixels = shape.output_pixels();
    ScratchLayout layout(memory);
    staged = layout.take<float>(
        reading.is_staged ? input_rows * reading.width.input * shape.input_channels : 0);
    padding = layout.take<float>(reading.segment_depth * shape.groups);
    table_size = round_up(reading.segments * std::min(pixels, kMostRows), kAlignment);
    tables = layout.take<const float*>(table_size * threads);
    bytes = layout.bytes();
  }
};

int64_t depth_of(const ConvolutionShape& shape) {
  return shape.taps() * (shape.input_channels / shape.groups);
}

int64_t direct_packed_size(const Primitives& simd, const ConvolutionShape& shape) {
  return shape.groups * packed_floats(simd, depth_of(shape), shape.output_channels / shape.groups);
}

/// Each group is a matrix in panels, whose depth runs over taps and then channels.
void pack_direct(const Primitives& simd, Team& team, const ConvolutionShape& shape,
                 const float* weights, float* packed) {
  const int64_t taps = shape.taps();
  const int64_t channels = shape.input_channels / shape.groups;
  const int64_t columns = shape.output_channels / shape.groups;
  const int64_t depth = depth_of(shape);
  const int64_t width = simd.panel_width;
  const int64_t panels = ceil_div(columns, width);
  team.for_range(shape.groups * panels, depth * width, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t column = index % panels * width;
      const int64_t count = std::min(width, columns - column);
      const float* source = weights + (index / panels * columns + column) * depth;
      float* panel = packed + index * depth * width;
      if (taps == 1 || channels == 1) {
        pack_panels(simd, {source, 1, depth}, depth, count, panel);
        continue;
      }
      if (count < width) {
        std::fill_n(panel, depth * width, 0.0F);
      }
      for (int64_t channel = 0; channel < channels; ++channel) {
        simd.transpose(source + channel * taps, depth, count, taps, panel + channel * width,
                       channels * width);
      }
    }
  });
}

size_t direct_scratch_bytes(const Primitives& /*simd*/, const ConvolutionShape& shape,
                            int threads) {
  return Scratch(shape, Reading(shape), threads, nullptr).bytes;
}

void stage(const Primitives& simd, Team& team, const Convolution& problem, int64_t staged_width,
           float padding, float* staged) {
  const ConvolutionShape& shape = problem.shape;
  const int64_t channels = shape.input_channels;
  const int64_t height = shape.height.input;
  const int64_t width = shape.width.input;
  const int64_t left = std::clamp<int64_t>(shape.width.pad_begin, 0, staged_width);
  const int64_t skipped = std::clamp<int64_t>(-shape.width.pad_begin, 0, width);
  const int64_t copied = std::min(width - skipped, staged_width - left);
  team.for_range(shape.input_rows(), staged_width * channels, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      float* target = std::fill_n(staged + row * staged_width * channels, left * channels, padding);
      if (shape.planar_input) {
        const int64_t first = (row / height * channels * height + row % height) * width + skipped;
        simd.transpose(problem.input + first, height * width, channels, copied, target, channels);
      } else {
        std::copy_n(problem.input + (row * width + skipped) * channels, copied * channels, target);
      }
      std::fill_n(target + copied * channels, (staged_width - left - copied) * channels, padding);
    }
  });
}

/// Points at what one tap reads of an input row, for `run` outputs from `x` on. `row` may be null.
void point_along_row(const WindowAxis& width, int64_t tap, int64_t x, int64_t run, const float* row,
                     int64_t channels, const float* padding, const float** pointers) {
  const int64_t left = width.position(x, tap);
  int64_t begin = 0;
  int64_t end = row != nullptr ? run : 0;
  for (; begin < end && left + begin * width.stride < 0; ++begin) {
    pointers[begin] = padding;
  }
  while (end > begin && left + (end - 1) * width.stride >= width.input) {
    --end;
  }
  std::fill(pointers + end, pointers + run, padding);
  const int64_t step = width.stride * channels;
  for (int64_t pixel = begin; pixel < end; ++pixel) {
    pointers[pixel] = row + (left * channels + pixel * step);
  }
}

/// Fills `table`, which is [segments, block.rows], one run of pixels in an output row at a time.
void point_at_taps(const ConvolutionShape& shape, const WindowAxis width, const float* input,
                   const float* padding, const OutputBlock& block, const float** table) {
  const WindowAxis layers = shape.layers;
  const WindowAxis height = shape.height;
  const int64_t channels = shape.input_channels;
  int64_t x = block.row % width.output;
  int64_t out_y = block.row / width.output % height.output;
  int64_t plane = block.row / width.output / height.output;
  for (int64_t done = 0; done < block.rows; x = 0) {
    const int64_t run = std::min(width.output - x, block.rows - done);
    const int64_t image = layers.output == 1 ? plane : plane / layers.output;
    const float** pointers = table + done;
    for (int64_t tap_z = 0; tap_z < layers.kernel; ++tap_z) {
      const int64_t z = layers.position(plane - image * layers.output, tap_z);
      for (int64_t tap_y = 0; tap_y < height.kernel; ++tap_y) {
        const int64_t y = height.position(out_y, tap_y);
        const float* row =
            layers.contains(z) && height.contains(y)
                ? input + ((image * layers.input + z) * height.input + y) * width.input * channels
                : nullptr;
        for (int64_t tap_x = 0; tap_x < width.kernel; ++tap_x, pointers += block.rows) {
          point_along_row(width, tap_x, x, run, row, channels, padding, pointers);
        }
      }
    }
    done += run;
    if (++out_y == height.output) {
      out_y = 0;
      ++plane;
    }
  }
}

void run_direct(const Primitives& simd, Team& team, const Convolution& problem,
                std::byte* scratch) {
  for_each_direct_product(simd, team, problem, 0, scratch,
                          [&](Product product, int64_t pixel, int64_t channel, int /*seat*/) {
                            product.c = problem.output + pixel * problem.output_stride + channel;
                            product.c_stride = problem.output_stride;
                            product.epilogue = epilogue_from(problem.epilogue, pixel, channel);
                            multiply_in_slices(simd, simd.multiply, product);
                          });
}

}  // namespace

void for_each_direct_product(const Primitives& simd, Team& team, const Convolution& problem,
                             float padding, std::byte* memory,
                             FunctionRef<void(Product, int64_t, int64_t, int)> multiply) {
  const ConvolutionShape& shape = problem.shape;
  const Reading reading(shape);
  const Scratch scratch(shape, reading, team.size(), memory);
  std::fill_n(scratch.padding, reading.segment_depth * shape.groups, padding);
  if (reading.is_staged) {
    stage(simd, team, problem, reading.width.input, padding, scratch.staged);
  }
  const float* input = reading.is_staged ? scratch.staged : problem.input;

  const int64_t pixels = shape.output_pixels();
  const int64_t columns = shape.output_channels / shape.groups;
  const int64_t depth = depth_of(shape);
  // Narrow groups share cache lines and have little work each, so one block takes them all.
  const int64_t together = columns <= kLineFloats ? shape.groups : 1;
  const Tiling tiling(simd, {shape.groups / together, pixels, columns, depth * together},
                      team.size());
  team.for_each(tiling.blocks(), [&](int64_t index, int seat) {
    const OutputBlock block = tiling.block(index);
    const float** table = scratch.tables + seat * scratch.table_size;
    point_at_taps(shape, reading.width, input, scratch.padding, block, table);

    Product product =
        together > 1 ? Product{block.rows, block.columns} : tiling.product(index, problem.weights);
    product.a = {table, reading.segment_depth, reading.segments, block.rows};
    product.panel_stride = depth * simd.panel_width;
    for (int64_t group = block.product * together; group < (block.product + 1) * together;
         ++group) {
      product.a_offset = group * reading.segment_depth;
      product.b =
          problem.weights + group * packed_floats(simd, depth, columns) + block.column * depth;
      multiply(product, block.row, group * columns + block.column, seat);
    }
  });
}

const ConvolutionSteps kDirectSteps = {direct_packed_size, pack_direct, direct_scratch_bytes,
                                       run_direct};

}  // namespace ferrule::kernels
