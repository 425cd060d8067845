#pragma once

#include <cstdint>
#include <span>

#include "kernels/activation.h"
#include "kernels/elementwise.h"
#include "kernels/integer_convolution.h"
#include "kernels/internal/block_layout.h"
#include "kernels/matrix.h"
#include "kernels/window.h"

// The layer has two halves. The primitives in simd/ are serial loops over vectors, compiled once
// for each instruction set. The rest is compiled once, and does the tiling and the threading.

namespace ferrule::kernels {

/// The floats in a cache line.
inline constexpr int kLineFloats = 16;

/// The most rows in the micro-kernel's tile, on every instruction set.
inline constexpr int kTileRows = 6;

/// A product of up to `kStreamingRows` rows is bound by memory, and one stream of weights cannot
/// fill the bus, so it reads `kStreams` panels at once.
inline constexpr int kStreamingRows = 2;
inline constexpr int kStreams = 3;

/// The left operand of a product, read through pointers. Each row is `segments` runs of `depth`
/// elements, and run s of row r starts at `pointers[s * segment_stride + r]`.
struct RowTable {
  const float* const* pointers = nullptr;
  int64_t depth = 0;
  int64_t segments = 1;
  int64_t segment_stride = 0;
};

/// c[rows, columns] = epilogue(alpha * a * b). The right operand is in panels, each of them dense
/// [segments * depth, panel_width]. An element of c is one chain of multiply-adds in order of
/// depth, so it does not depend on which other rows and columns are computed with it.
struct Product {
  int64_t rows = 0;
  int64_t columns = 0;
  RowTable a;
  int64_t a_offset = 0;  ///< Added to each pointer.
  const float* b = nullptr;
  WeightType b_type = WeightType::kFloat32;
  int64_t panel_stride = 0;         ///< In floats, whatever the type.
  const float* upcoming = nullptr;  ///< The panel likely to be needed next, to prefetch; or null.
  float* c = nullptr;
  int64_t c_stride = 0;
  float alpha = 1;
  Epilogue epilogue;  ///< With its residual stride spelled out.
};

/// Where a matrix of results goes.
struct Target {
  int64_t rows;
  int64_t columns;
  float* data;
  int64_t stride = 0;
};

/// Int32 sums in the guise of floats, which may be overwritten, and where their results go.
struct SumBlock {
  float* sums = nullptr;
  int64_t stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  void* output = nullptr;
  int64_t output_stride = 0;
};

/// The least and the greatest of some elements and zero. Both are NaN if an element is.
struct Extent {
  float low;
  float high;
};

/// The outputs [begin, end) of one output row, for a window over one dense channels-last image.
struct WindowRow {
  WindowAxis height;
  WindowAxis width;
  int64_t channels = 0;
  const float* image = nullptr;
  int64_t y = 0;
  int64_t begin = 0;
  int64_t end = 0;
  float* output = nullptr;  ///< Of the row's first pixel, as is the residual of an epilogue.
  int64_t output_stride = 0;
};

/// The transforms of Winograd's F(m, 3), which has (m + 2)^2 points. Point p of channel c is at
/// `points[p * point_stride + c]`.
struct WinogradTransforms {
  /// From dense [9, count], where count is a multiple of the lanes.
  void (*weights)(const float* taps, int64_t count, float* points, int64_t point_stride);
  /// From a patch of (m + 2)^2 pixels, row by row.
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);
  /// To the first `height` x `width` pixels of a tile, in an image `image_width` pixels wide.
  void (*output)(const float* points, int64_t point_stride, int64_t channels, int64_t height,
                 int64_t width, int64_t image_width, float* output, int64_t output_stride,
                 const Epilogue& epilogue);
};

/// The running softmax of a row whose scores arrive in blocks.
struct SoftmaxState {
  float max;
  float sum;
};

/// The next block of a row's scores.
struct ScoreRun {
  float* scores;
  const float* mask;  ///< Added to the scores; may be null.
  int64_t count;
  SoftmaxState* state;
};

/// One query for each of some heads, and some keys or values that all of those heads read.
struct SharedKeys {
  int64_t heads = 0;
  int64_t count = 0;
  int64_t size = 0;  ///< Of a key or a value.
  const float* rows = nullptr;
  int64_t row_stride = 0;
  float* scores = nullptr;  ///< [heads, count]. Scoring needs room for a multiple of 8 keys.
  int64_t score_stride = 0;
};

struct Primitives {
  int lanes;
  int panel_width;
  int panel_depth;      ///< How much of a panel's depth to use at a time, for the cache's sake.
  bool widens_weights;  ///< Whether `multiply` takes 16-bit weights, in slices of `panel_depth`.

  void (*multiply)(const Product& product);

  /// Rounds a row to as many groups as cover it.
  void (*round_to_bytes)(const float* input, int64_t count, ByteGroup* groups);
  /// For rows that are not rounded. Each tile decodes the weights anew, so there should be few.
  void (*multiply_blocks)(const Product& product, const BlockOperands& operands);
  /// Decodes the panel that starts at `column`, to the end of its last block.
  void (*decode_panel)(const BlockWeights& weights, int64_t column, float* panel);
  /// From a panel of whole blocks of `kQuantizedBlock` to panels of words and of scales.
  void (*quantize_panel)(const float* panel, int64_t blocks, int64_t bits, float* words,
                         float* scales);

  /// Copies [rows, columns] to [columns, rows]. An input stride of 0 repeats a row.
  void (*transpose)(const float* input, int64_t input_stride, int64_t rows, int64_t columns,
                    float* output, int64_t output_stride);
  /// Copies [depth, columns] to a panel, and zeroes the panel's other columns.
  void (*fill_panel)(const float* input, int64_t input_stride, int64_t depth, int64_t columns,
                     float* panel);

  /// A group has `members` channels, which divides the lanes. The weights are dense [kernel height,
  /// members, kernel width, channels].
  void (*depthwise)(const WindowRow& row, const float* weights, int64_t members,
                    const Epilogue& epilogue);
  WinogradTransforms winograd2;
  WinogradTransforms winograd4;

  void (*max_pool)(const WindowRow& row);
  void (*average_pool)(const WindowRow& row, bool count_padding);
  /// The sum or the maximum of each column. A stride of 1 means one column.
  void (*fold_columns)(bool takes_max, const float* input, int64_t stride, int64_t rows,
                       int64_t columns, float* output);

  void (*activate)(const Activation& activation, const float* input, int64_t count, float* output);
  void (*combine)(Arithmetic operation, Operand a, Operand b, const Target& target);

  void (*quantize)(const Quantization& quantization, const float* input, int64_t count,
                   uint8_t* output);
  void (*dequantize)(const Quantization& quantization, const uint8_t* input, int64_t count,
                     float* output);
  void (*quantize_and_back)(const Quantization& there, const Quantization& back, const float* input,
                            int64_t count, float* output);
  Extent (*extent)(const float* input, int64_t count);
  /// The residual's stride is spelled out.
  void (*rescale)(const Rescaling& rescaling, const SumBlock& block);

  void (*softmax)(const float* input, int64_t count, float* output);
  void (*log_softmax)(const float* input, int64_t count, float* output);
  /// Turns each run's scores into exp(score - running maximum). Gives for each the factor that
  /// brings what was summed from earlier blocks to the new maximum.
  void (*softmax_steps)(std::span<const ScoreRun> runs, float* factors);
  /// Sets the scores to `scale` times the products of the heads' queries and the keys.
  void (*score_keys)(const SharedKeys& keys, const float* queries, int64_t query_stride,
                     float scale);
  /// Sets each head's output to the sum of the values, weighted by its scores.
  void (*mix_values)(const SharedKeys& values, float* outputs, int64_t output_stride);
  /// Layer norm if `centre`, and otherwise RMS norm.
  void (*normalize)(const float* input, int64_t count, bool centre, float epsilon,
                    const float* scale, const float* bias, float* output);
};

/// Reads codes less their zero point. Flipping the top bit of an int8 adds 128 and makes a uint8.
struct Centring {
  uint8_t flip;
  int16_t zero;

  Centring(bool is_signed, uint8_t zero_code)
      : flip(is_signed ? 0x80 : 0), zero(static_cast<int16_t>(zero_code ^ flip)) {}

  int16_t operator()(uint8_t code) const { return static_cast<int16_t>((code ^ flip) - zero); }
};

/// The products of integers. Only they gain by dot product instructions, so only they are compiled
/// once more for those. Their panels are those of `Primitives`.
///
/// A word is as wide as a float, and in that guise goes through a `Product`. With dot products it
/// holds four codes: of a, uint8 less `input_bias`, and of b, int8. Otherwise it holds two int16,
/// which are codes less their zero point.
struct IntegerPrimitives {
  int codes_in_word;
  uint8_t input_bias;

  /// Writes codes as the words of a hold them.
  void (*prepare_codes)(const uint8_t* codes, int64_t count, Centring centring, void* words);
  /// Gives int32 sums, in whole vectors. There is no epilogue, but that a residual stands for c.
  void (*multiply)(const Product& product);
  /// Takes from each sum of four-code words its column's zero point times the sum of its row, each
  /// code of which counts less `input_zero`.
  void (*take_weight_zeros)(const Product& product, const int32_t* weight_zeros,
                            int32_t input_zero);
  /// For rows that are rounded.
  void (*multiply_blocks)(const Product& product, const BlockOperands& operands);
};

}  // namespace ferrule::kernels
