#pragma once

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Blocks are 4 x 4 on every instruction set: memory is the limit, not the shuffles.
inline constexpr int kTransposeBlock = 4;

HWY_INLINE void transpose_elements(const float* input, int64_t input_stride, int64_t rows,
                                   int64_t columns, float* output, int64_t output_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(output + column * output_stride + row, input + row * input_stride + column,
                  sizeof(float));
    }
  }
}

HWY_INLINE void transpose_block(const float* input, int64_t input_stride, float* output,
                                int64_t output_stride) {
#if HWY_TARGET == HWY_SCALAR
  transpose_elements(input, input_stride, kTransposeBlock, kTransposeBlock, output, output_stride);
#else
  const hn::FixedTag<float, kTransposeBlock> four;
  const auto row0 = hn::LoadU(four, input);
  const auto row1 = hn::LoadU(four, input + input_stride);
  const auto row2 = hn::LoadU(four, input + 2 * input_stride);
  const auto row3 = hn::LoadU(four, input + 3 * input_stride);
  const auto left02 = hn::InterleaveLower(four, row0, row2);
  const auto left13 = hn::InterleaveLower(four, row1, row3);
  const auto right02 = hn::InterleaveUpper(four, row0, row2);
  const auto right13 = hn::InterleaveUpper(four, row1, row3);
  hn::StoreU(hn::InterleaveLower(four, left02, left13), four, output);
  hn::StoreU(hn::InterleaveUpper(four, left02, left13), four, output + output_stride);
  hn::StoreU(hn::InterleaveLower(four, right02, right13), four, output + 2 * output_stride);
  hn::StoreU(hn::InterleaveUpper(four, right02, right13), four, output + 3 * output_stride);
#endif
}

inline void transpose(const float* input, int64_t input_stride, int64_t rows, int64_t columns,
                      float* output, int64_t output_stride) {
  // A band of 16 rows fills whole cache lines of the output.
  constexpr int64_t kBand = 16;
  const int64_t block_rows = rows - rows % kTransposeBlock;
  const int64_t block_columns = columns - columns % kTransposeBlock;
  for (int64_t band = 0; band < block_rows; band += kBand) {
    const int64_t band_end = std::min(band + kBand, block_rows);
    for (int64_t column = 0; column < block_columns; column += kTransposeBlock) {
      for (int64_t row = band; row < band_end; row += kTransposeBlock) {
        transpose_block(input + row * input_stride + column, input_stride,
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
