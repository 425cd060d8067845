#pragma once

#include "kernels/simd/elementwise.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

// With 16 registers, 6 rows x 2 vectors: 12 sums, 2 weight vectors and 1 broadcast take 15.
// With 32 registers, 6 rows x 4 vectors: 24 sums, 4 weight vectors and 1 broadcast take 29.
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int kPanelWidth = kPanelVectors * kLanes;

// 384 rows of a 16-column panel take 24 KiB, and stay in the first cache while rows pass by. A
// wider panel would have to be too shallow for that, and streams from the second.
inline constexpr int kPanelDepth = kPanelWidth <= 16 ? 384 : 256;

/// How far ahead memory is asked for, where weights are read only once. Panels follow each other,
/// so this runs on into the next.
inline constexpr int kWeightBytesAhead = 2048;

/// A walk down one panel of a product, a tile at a time.
struct Walk {
  const Product& product;
  SplitActivation activation;
  const float* panel;
  int64_t columns = 0;
  const float* bias = nullptr;
  // Where the next tile starts.
  const float* const* table = nullptr;
  const float* residual = nullptr;
  float* output = nullptr;
  // The tiles of one panel share the prefetching of the next, so that memory never idles. These
  // are integers because they may run past the end of the weights.
  uintptr_t prefetch_address = 0;
  uintptr_t prefetch_step = 0;  ///< Bytes for each two steps of depth.

  HWY_INLINE void start_at(int64_t column) {
    const Epilogue& epilogue = product.epilogue;
    bias = epilogue.bias != nullptr ? epilogue.bias + column : nullptr;
    table = product.a.pointers;
    residual = epilogue.residual != nullptr ? epilogue.residual + column : nullptr;
    output = product.c + column;
  }
};

/// A tile's sums.
template <int kRows, int kVectors>
struct Sums {
  Vector at[kRows][kVectors];

  HWY_INLINE Sums() {
    for_each([](Vector& sum, int, int) FERRULE_LAMBDA { sum = zeros(); });
  }

  /// Calls `body(sum, row, vector)` on each.
  template <typename Body>
  HWY_INLINE void for_each(const Body& body) {
    FERRULE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      FERRULE_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        body(at[row][vector], row, vector);
      }
    }
  }

  /// Dense [kRows, kVectors * kLanes], for code that is shared among the shapes of tile.
  HWY_INLINE auto spilled() {
    std::array<float, size_t{kRows} * kVectors * kLanes> floats;
    for_each([&](Vector& sum, int row, int v)
                 FERRULE_LAMBDA { store(sum, &floats[(row * kVectors + v) * kLanes]); });
    return floats;
  }
};

/// Asks for the lines that the epilogue will need, while there is a whole tile's work to hide that.
template <int kRows, int kVectors>
HWY_INLINE void prefetch_tile(const float* first, int64_t stride) {
  FERRULE_UNROLL
  for (int row = 0; row < kRows; ++row, first += stride) {
    FERRULE_UNROLL
    for (int column = 0; column < kVectors * kLanes; column += kLineFloats) {
      __builtin_prefetch(first + column);
    }
  }
}

/// Asks ahead for kLines of each of the panels that are read side by side.
template <int kLines>
HWY_INLINE void prefetch_streams(const float* first, int64_t panel_stride) {
  FERRULE_UNROLL
  for (int stream = 0; stream < kStreams; ++stream) {
    FERRULE_UNROLL
    for (int line = 0; line < kLines; ++line) {
      prefetch_beyond(first + stream * panel_stride + line * kLineFloats, kWeightBytesAhead);
    }
  }
}

/// The micro-kernel. A tile wider than a panel reads neighbouring panels side by side.
template <typename Elements, int kRows, int kVectors>
HWY_INLINE void sum_tile(Walk& walk, Sums<kRows, kVectors>& sums) {
  // Two tall tiles cover the next panel between them. A low one may be alone, and covers it all.
  // Panels that are read side by side are streams enough for the processor's own prefetcher,
  // unless they are narrow: those decode 5 to 15% faster with help.
  constexpr int kVectorFloats = kLanes / Elements::kWeightsInFloat;
  constexpr int kPanelLines = ceil_div(kPanelVectors * kVectorFloats, kLineFloats);
  constexpr int kPrefetchLines =
      kVectors > kPanelVectors ? 0 : kPanelLines * (kRows < kTileRows - 1 ? 2 : 1);
  const Product& product = walk.product;
  const float* b = walk.panel;
  const float* const* table = walk.table;
  const int64_t panel_stride = product.panel_stride;
  uintptr_t ahead = walk.prefetch_address;
  const uintptr_t ahead_step = walk.prefetch_step;

  for (int64_t left = product.a.segments; left > 0; --left, table += product.a.segment_stride) {
    const float* a[kRows];
    FERRULE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      a[row] = table[row];
    }
    const auto step = [&](int64_t k) FERRULE_LAMBDA {
      sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
        const float* weights =
            b + v / kPanelVectors * panel_stride + v % kPanelVectors * kVectorFloats;
        sum = Elements::add_products(splat(a[row][k]), Elements::read(weights), sum);
      });
      b += int64_t{kPanelVectors} * kVectorFloats;
    };
    int64_t k = product.a_offset;
    const int64_t end = k + product.a.depth;
    if (product.a.depth % 2 != 0) {
      step(k++);
    }
    for (; k != end; k += 2) {
      FERRULE_UNROLL
      for (int line = 0; line < kPrefetchLines; ++line) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const float*>(ahead) + line * kLineFloats, 0, 2);
      }
      ahead += ahead_step;
      if constexpr (kVectors > kPanelVectors && Elements::kWeightsInFloat > 1) {
        prefetch_streams<ceil_div(2 * kPanelVectors * kVectorFloats, kLineFloats)>(b, panel_stride);
      }
      step(k);
      step(k + 1);
    }
  }
  walk.prefetch_address = ahead;
}

/// The epilogue of a tile whose last vector is not full, from dense [rows, stride].
inline HWY_NOINLINE void finish_ragged_tile(const Walk& walk, const float* sums, int64_t stride,
                                            int64_t rows) {
  const Product& product = walk.product;
  for_each_vector(walk.columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector bias = walk.bias != nullptr ? lanes.load(walk.bias + i) : zeros();
    for (int64_t row = 0; row < rows; ++row) {
      Vector value = hn::Add(hn::Mul(load(sums + row * stride + i), splat(product.alpha)), bias);
      if (walk.residual != nullptr) {
        const float* residual = walk.residual + row * product.epilogue.residual_stride;
        value = hn::Add(value, lanes.load(residual + i));
      }
      lanes.store(walk.activation.bound(value), walk.output + row * product.c_stride + i);
    }
  });
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Walk& walk, Sums<kRows, kVectors>& sums) {
  const Product& product = walk.product;
  if (!kHasFreeMasks && HWY_UNLIKELY(walk.columns < kVectors * kLanes)) {
    return finish_ragged_tile(walk, sums.spilled().data(), kVectors * kLanes, kRows);
  }
  const SomeLanes last{walk.columns - int64_t{kVectors - 1} * kLanes};
  const auto load_at = [&](const float* row, int64_t v) FERRULE_LAMBDA {
    return kHasFreeMasks && v == kVectors - 1 ? last.load(row + v * kLanes)
                                              : load(row + v * kLanes);
  };
  if (HWY_UNLIKELY(product.alpha != 1)) {
    sums.for_each([&](Vector& sum, int, int)
                      FERRULE_LAMBDA { sum = hn::Mul(sum, splat(product.alpha)); });
  }
  if (walk.bias != nullptr) {
    sums.for_each([&](Vector& sum, int, int v)
                      FERRULE_LAMBDA { sum = hn::Add(sum, load_at(walk.bias, v)); });
  }
  if (walk.residual != nullptr) {
    const int64_t stride = product.epilogue.residual_stride;
    sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
      sum = hn::Add(sum, load_at(walk.residual + row * stride, v));
    });
  }
  const SplitActivation& activation = walk.activation;
  if (activation.has_floor()) {
    sums.for_each([&](Vector& sum, int, int) FERRULE_LAMBDA { sum = activation.raise(sum); });
  }
  if (activation.has_ceiling()) {
    sums.for_each([&](Vector& sum, int, int) FERRULE_LAMBDA { sum = activation.lower(sum); });
  }
  float* output = walk.output;
  const int64_t stride = product.c_stride;
  sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
    float* target = output + row * stride + int64_t{v} * kLanes;
    kHasFreeMasks&& v == kVectors - 1 ? last.store(sum, target) : store(sum, target);
  });
}

/// Weights that are multiplied as they are stored.
struct WholeWords {
  static constexpr int kWeightsInFloat = 1;

  static HWY_INLINE Vector read(const float* weights) { return load(weights); }
};

struct FloatElements : WholeWords {
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sum) {
    return hn::MulAdd(a, b, sum);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void finish(const Walk& walk, Sums<kRows, kVectors>& sums) {
    finish_tile(walk, sums);
    walk.activation.second_pass(walk.output, walk.product.c_stride, kRows, walk.columns);
  }
};

/// Computes the walk's next `count` tiles.
template <typename Elements, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(Walk& walk, int64_t count) {
  const Product& product = walk.product;
  for (; count > 0; --count) {
    prefetch_tile<kRows, kVectors>(walk.output, product.c_stride);
    if (walk.residual != nullptr && walk.residual != walk.output) {
      prefetch_tile<kRows, kVectors>(walk.residual, product.epilogue.residual_stride);
    }
    Sums<kRows, kVectors> sums;
    sum_tile<Elements>(walk, sums);
    Elements::finish(walk, sums);
    walk.table += kRows;
    walk.output += kRows * product.c_stride;
    if (walk.residual != nullptr) {
      walk.residual += kRows * product.epilogue.residual_stride;
    }
  }
}

/// Calls the `multiply_tiles` for tiles of `rows`, which are at most kRows.
template <typename Elements, int kVectors, int kRows = kTileRows>
HWY_INLINE void multiply_tiles_of_height(int64_t rows, Walk& walk, int64_t count) {
  if constexpr (kRows > 1) {
    if (rows < kRows) {
      return multiply_tiles_of_height<Elements, kVectors, kRows - 1>(rows, walk, count);
    }
  }
  multiply_tiles<Elements, kRows, kVectors>(walk, count);
}

/// Tiles are of even height (16 rows are 6 + 5 + 5), since a low one waits on its own sums.
struct TileHeights {
  int64_t tiles;
  int64_t low_rows;
  int64_t tall_tiles;

  explicit TileHeights(int64_t rows)
      : tiles(ceil_div(rows, kTileRows)), low_rows(rows / tiles), tall_tiles(rows % tiles) {}
};

/// Walks down a panel whose columns take kVectors vectors.
template <typename Elements, int kVectors>
HWY_INLINE void multiply_panel_of(const TileHeights& heights, Walk& walk) {
  if (heights.tall_tiles > 0) {
    multiply_tiles_of_height<Elements, kVectors>(heights.low_rows + 1, walk, heights.tall_tiles);
  }
  multiply_tiles_of_height<Elements, kVectors>(heights.low_rows, walk,
                                               heights.tiles - heights.tall_tiles);
}

template <typename Elements, int kVectors = kPanelVectors>
HWY_INLINE void multiply_panel(const TileHeights& heights, Walk& walk) {
  if constexpr (kVectors > 1) {
    if (walk.columns <= int64_t{kVectors - 1} * kLanes) {
      return multiply_panel<Elements, kVectors - 1>(heights, walk);
    }
  }
  multiply_panel_of<Elements, kVectors>(heights, walk);
}

template <typename Elements>
void multiply_panels(const Product& product) {
  if (product.rows == 0) {
    return;
  }
  Walk walk{product, SplitActivation(product.epilogue.activation), product.b};
  int64_t column = 0;

  if (product.rows <= kStreamingRows) {
    constexpr int kVectors = kStreams * kPanelVectors;
    const auto kernel = product.rows == 1 ? multiply_tiles<Elements, 1, kVectors>
                                          : multiply_tiles<Elements, kStreamingRows, kVectors>;
    walk.columns = int64_t{kVectors} * kLanes;
    for (; column + walk.columns <= product.columns; column += walk.columns) {
      walk.start_at(column);
      kernel(walk, 1);
      walk.panel += kStreams * product.panel_stride;
    }
  }

  const TileHeights heights(product.rows);
  const int64_t share =
      ceil_div(2 * sizeof(float) * kPanelWidth / Elements::kWeightsInFloat, heights.tiles);
  for (; column < product.columns; column += kPanelWidth) {
    const bool is_last = column + kPanelWidth >= product.columns;
    const float* next = is_last ? product.upcoming : walk.panel + product.panel_stride;
    walk.start_at(column);
    walk.columns = std::min<int64_t>(kPanelWidth, product.columns - column);
    walk.prefetch_address = reinterpret_cast<uintptr_t>(next != nullptr ? next : walk.panel);
    walk.prefetch_step = next != nullptr ? share : 0;
    if constexpr (Elements::kWeightsInFloat == 1) {
      multiply_panel<Elements>(heights, walk);
    } else {
      Elements::multiply_panel(heights, walk);
    }
    walk.panel = next;
  }
}

inline void fill_panel(const float* input, int64_t input_stride, int64_t depth, int64_t columns,
                       float* panel) {
  if (columns < kPanelWidth) {
    std::fill_n(panel, depth * kPanelWidth, 0.0F);
  }
  for (int64_t k = 0; k < depth; ++k) {
    for_each_vector(columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      store(lanes.load(input + k * input_stride + i), panel + k * kPanelWidth + i);
    });
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
