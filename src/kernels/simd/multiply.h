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

inline constexpr int kCacheLine = 64;

/// The part of a product that is held in registers.
struct Tile {
  const Product& product;
  SplitActivation activation;
  int64_t row = 0;
  int64_t column = 0;
  int64_t columns = 0;
  const float* panel = nullptr;
  // The tiles of one panel share the prefetching of the next, so that memory never idles. These
  // are integers because they may run past the end of the weights.
  uintptr_t prefetch_address = 0;
  uintptr_t prefetch_step = 0;  ///< Bytes for each two steps of depth.

  HWY_INLINE float* output() const { return product.c + row * product.c_stride + column; }
  HWY_INLINE const float* residual() const {
    return product.epilogue.residual + row * product.epilogue.residual_stride + column;
  }
};

HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-no-int-to-ptr)
}

/// The epilogue of a tile whose last vector is not full, from dense [rows, stride].
inline HWY_NOINLINE void finish_ragged_tile(const Tile& tile, const float* sums, int64_t stride,
                                            int64_t rows) {
  const Product& product = tile.product;
  const Epilogue& epilogue = product.epilogue;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(tile.columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      Vector value = hn::Mul(load(sums + row * stride + i), splat(product.alpha));
      if (epilogue.bias != nullptr) {
        value = hn::Add(value, lanes.load(epilogue.bias + tile.column + i));
      }
      if (epilogue.residual != nullptr) {
        value = hn::Add(value, lanes.load(tile.residual() + row * epilogue.residual_stride + i));
      }
      lanes.store(tile.activation.bound(value), tile.output() + row * product.c_stride + i);
    });
  }
}

/// Calls `body(row, vector)` for each sum of a tile.
template <int kRows, int kVectors, typename Body>
HWY_INLINE void for_each_sum(const Body& body) {
  FERRULE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    FERRULE_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      body(row, vector);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Tile& tile, Vector (&sums)[kRows][kVectors]) {
  const Product& product = tile.product;
  if (tile.columns < kVectors * kLanes) {
    float spilled[kRows][kVectors * kLanes];
    for_each_sum<kRows, kVectors>(
        [&](int r, int v) FERRULE_LAMBDA { store(sums[r][v], spilled[r] + v * kLanes); });
    return finish_ragged_tile(tile, spilled[0], kVectors * kLanes, kRows);
  }
  if (product.alpha != 1) {
    for_each_sum<kRows, kVectors>([&](int r, int v) FERRULE_LAMBDA {
      sums[r][v] = hn::Mul(sums[r][v], splat(product.alpha));
    });
  }
  if (product.epilogue.bias != nullptr) {
    const float* bias = product.epilogue.bias + tile.column;
    for_each_sum<kRows, kVectors>([&](int r, int v) FERRULE_LAMBDA {
      sums[r][v] = hn::Add(sums[r][v], load(bias + v * kLanes));
    });
  }
  if (product.epilogue.residual != nullptr) {
    const float* residual = tile.residual();
    const int64_t stride = product.epilogue.residual_stride;
    for_each_sum<kRows, kVectors>([&](int r, int v) FERRULE_LAMBDA {
      sums[r][v] = hn::Add(sums[r][v], load(residual + r * stride + v * kLanes));
    });
  }
  if (tile.activation.has_bounds()) {
    for_each_sum<kRows, kVectors>(
        [&](int r, int v) FERRULE_LAMBDA { sums[r][v] = tile.activation.bound(sums[r][v]); });
  }
  float* output = tile.output();
  const int64_t stride = product.c_stride;
  for_each_sum<kRows, kVectors>(
      [&](int r, int v) FERRULE_LAMBDA { store(sums[r][v], output + r * stride + v * kLanes); });
}

/// Asks for the lines that the epilogue will need, while there is a whole tile's work to hide that.
template <int kRows, int kVectors>
HWY_INLINE void prefetch_rows(const float* first, int64_t stride) {
  constexpr int kLines = static_cast<int>(ceil_div(kVectors * kLanes * sizeof(float), kCacheLine));
  for_each_sum<kRows, kLines>([&](int row, int line) FERRULE_LAMBDA {
    __builtin_prefetch(first + row * stride + line * (kCacheLine / sizeof(float)));
  });
}

/// The micro-kernel. A tile wider than a panel reads neighbouring panels side by side.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(Tile& tile) {
  const Product& product = tile.product;
  prefetch_rows<kRows, kVectors>(tile.output(), product.c_stride);
  if (product.epilogue.residual != nullptr) {
    prefetch_rows<kRows, kVectors>(tile.residual(), product.epilogue.residual_stride);
  }

  Vector sums[kRows][kVectors];
  for_each_sum<kRows, kVectors>([&](int r, int v) FERRULE_LAMBDA { sums[r][v] = zeros(); });
  const float* b = tile.panel;
  const int64_t panel_stride = product.panel_stride;
  uintptr_t ahead = tile.prefetch_address;
  const uintptr_t ahead_step = tile.prefetch_step;

  for (int64_t segment = 0; segment < product.a.segments; ++segment) {
    const float* const* table = product.a.pointers + segment * product.a.segment_stride + tile.row;
    const float* a[kRows];
    FERRULE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      a[r] = table[r];
    }
    const auto step = [&](int64_t k) FERRULE_LAMBDA {
      for_each_sum<kRows, kVectors>([&](int r, int v) FERRULE_LAMBDA {
        const float* weights = b + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes;
        sums[r][v] = hn::MulAdd(splat(a[r][k]), load(weights), sums[r][v]);
      });
      b += kPanelWidth;
    };
    int64_t k = product.a_offset;
    const int64_t end = k + product.a.depth;
    if (product.a.depth % 2 != 0) {
      step(k++);
    }
    for (; k != end; k += 2) {
      if constexpr (kVectors <= kPanelVectors) {
        prefetch(ahead);
        ahead += ahead_step;
      }
      step(k);
      step(k + 1);
    }
  }
  tile.prefetch_address = ahead;
  finish_tile(tile, sums);
}

using TileKernel = void (*)(Tile&);

/// The micro-kernel for a tile of up to kRows x kVectors.
template <int kRows = kTileRows, int kVectors = kPanelVectors>
HWY_INLINE TileKernel tile_kernel(int64_t rows, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      return tile_kernel<kRows, kVectors - 1>(rows, vectors);
    }
  }
  if constexpr (kRows > 1) {
    if (rows < kRows) {
      return tile_kernel<kRows - 1, kVectors>(rows, kVectors);
    }
  }
  return multiply_tile<kRows, kVectors>;
}

inline void multiply(const Product& product) {
  if (product.rows == 0) {
    return;
  }
  Tile tile{product, SplitActivation(product.epilogue.activation)};
  tile.panel = product.b;

  if (product.rows <= kStreamingRows) {
    constexpr int kVectors = kStreams * kPanelVectors;
    const TileKernel kernel =
        product.rows == 1 ? multiply_tile<1, kVectors> : multiply_tile<kStreamingRows, kVectors>;
    tile.columns = kVectors * kLanes;
    for (; tile.column + tile.columns <= product.columns; tile.column += tile.columns) {
      kernel(tile);
      tile.activation.second_pass(tile.output(), product.c_stride, product.rows, tile.columns);
      tile.panel += kStreams * product.panel_stride;
    }
  }

  // Tiles are of even height (16 rows are 6 + 5 + 5), since a low one waits on its own sums.
  const int64_t tiles = ceil_div(product.rows, kTileRows);
  const int64_t low_rows = product.rows / tiles;
  const int64_t tall_tiles = product.rows % tiles;
  const int64_t share = ceil_div(2 * kPanelWidth * sizeof(float), tiles);

  for (; tile.column < product.columns; tile.column += kPanelWidth) {
    tile.columns = std::min<int64_t>(kPanelWidth, product.columns - tile.column);
    const bool is_last = tile.column + kPanelWidth >= product.columns;
    const float* next = is_last ? product.upcoming : tile.panel + product.panel_stride;
    tile.prefetch_address = reinterpret_cast<uintptr_t>(next != nullptr ? next : tile.panel);
    tile.prefetch_step = next != nullptr ? share : 0;

    const int64_t vectors = ceil_div(tile.columns, kLanes);
    const TileKernel tall = tile_kernel(low_rows + 1, vectors);
    const TileKernel low = tile_kernel(low_rows, vectors);
    tile.row = 0;
    for (int64_t index = 0; index < tiles; ++index) {
      const int64_t rows = index < tall_tiles ? low_rows + 1 : low_rows;
      (index < tall_tiles ? tall : low)(tile);
      tile.activation.second_pass(tile.output(), product.c_stride, rows, tile.columns);
      tile.row += rows;
    }
    tile.panel = next;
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
