#pragma once

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Blocks are 4 columns wide, and as high as a vector or else 4 rows.
inline constexpr int kTransposeBlock = 4;

HWY_INLINE void transpose_elements(const float* input, int64_t input_stride, int64_t rows,
                                   int64_t columns, float* output, int64_t output_stride) {
  // The longer side is the inner loop, as when an image's three planes become pixels.
  const bool is_wide = columns > rows;
  const int64_t read_step = is_wide ? 1 : input_stride;
  const int64_t write_step = is_wide ? output_stride : 1;
  for (int64_t line = 0; line < (is_wide ? rows : columns); ++line) {
    const float* from = input + line * (is_wide ? input_stride : 1);
    float* to = output + line * (is_wide ? 1 : output_stride);
    for (int64_t index = 0; index < (is_wide ? columns : rows); ++index) {
      std::memcpy(to + index * write_step, from + index * read_step, sizeof(float));
    }
  }
}

#if HWY_TARGET == HWY_SCALAR

template <int kRows>
HWY_INLINE void transpose_block(const float* input, int64_t input_stride, float* output,
                                int64_t output_stride) {
  transpose_elements(input, input_stride, kRows, kTransposeBlock, output, output_stride);
}

#else

/// Four elements from each of the rows 0, 4, 8 and so on, as far as kRows. Loading them into place
/// leaves only shuffles within 128 bits.
template <int kRows>
HWY_INLINE auto load_every_fourth_row(const float* input, int64_t stride) {
  const hn::FixedTag<float, kRows> whole;
  if constexpr (kRows == kTransposeBlock) {
    return hn::LoadU(whole, input);
  } else {
    return hn::Combine(whole, load_every_fourth_row<kRows / 2>(input + kRows / 2 * stride, stride),
                       load_every_fourth_row<kRows / 2>(input, stride));
  }
}

template <int kRows>
HWY_INLINE void transpose_block(const float* input, int64_t input_stride, float* output,
                                int64_t output_stride) {
  const hn::FixedTag<float, kRows> tag;
  const auto row0 = load_every_fourth_row<kRows>(input, input_stride);
  const auto row1 = load_every_fourth_row<kRows>(input + input_stride, input_stride);
  const auto row2 = load_every_fourth_row<kRows>(input + 2 * input_stride, input_stride);
  const auto row3 = load_every_fourth_row<kRows>(input + 3 * input_stride, input_stride);
  const auto left02 = hn::InterleaveLower(tag, row0, row2);
  const auto left13 = hn::InterleaveLower(tag, row1, row3);
  const auto right02 = hn::InterleaveUpper(tag, row0, row2);
  const auto right13 = hn::InterleaveUpper(tag, row1, row3);
  hn::StoreU(hn::InterleaveLower(tag, left02, left13), tag, output);
  hn::StoreU(hn::InterleaveUpper(tag, left02, left13), tag, output + output_stride);
  hn::StoreU(hn::InterleaveLower(tag, right02, right13), tag, output + 2 * output_stride);
  hn::StoreU(hn::InterleaveUpper(tag, right02, right13), tag, output + 3 * output_stride);
}

#endif

/// Turns two or three planes into dense pixels, as far as whole vectors go. Gives how far that is.
HWY_INLINE int64_t interleave(const float* input, int64_t stride, int64_t planes, int64_t count,
                              float* output) {
  int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const float* first = input + done;
    if (planes == 2) {
      hn::StoreInterleaved2(load(first), load(first + stride), kFloats, output + 2 * done);
    } else {
      hn::StoreInterleaved3(load(first), load(first + stride), load(first + 2 * stride), kFloats,
                            output + 3 * done);
    }
  }
  return done;
}

inline void transpose(const float* input, int64_t input_stride, int64_t rows, int64_t columns,
                      float* output, int64_t output_stride) {
  if ((rows == 2 || rows == 3) && output_stride == rows) {
    const int64_t done = interleave(input, input_stride, rows, columns, output);
    return transpose_elements(input + done, input_stride, rows, columns - done,
                              output + done * rows, rows);
  }
  // A band of 16 rows fills whole cache lines of the output.
  constexpr int64_t kBand = 16;
  constexpr int kHigh = std::max(kLanes, kTransposeBlock);
  const int64_t block_rows = rows - rows % kTransposeBlock;
  const int64_t block_columns = columns - columns % kTransposeBlock;
  for (int64_t band = 0; band < block_rows; band += kBand) {
    const int64_t band_end = std::min(band + kBand, block_rows);
    for (int64_t column = 0; column < block_columns; column += kTransposeBlock) {
      int64_t row = band;
      for (; row + kHigh <= band_end; row += kHigh) {
        transpose_block<kHigh>(input + row * input_stride + column, input_stride,
                               output + column * output_stride + row, output_stride);
      }
      for (; row < band_end; row += kTransposeBlock) {
        transpose_block<kTransposeBlock>(input + row * input_stride + column, input_stride,
                                         output + column * output_stride + row, output_stride);
      }
    }
  }
  if (block_columns < columns) {
    transpose_elements(input + block_columns, input_stride, block_rows, columns - block_columns,
                       output + block_columns * output_stride, output_stride);
  }
  transpose_elements(input + block_rows * input_stride, input_stride, rows - block_rows, columns,
                     output + block_rows, output_stride);
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
