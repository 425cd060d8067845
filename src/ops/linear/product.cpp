#include "ops/linear/product.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/cancellation.h"
#include "support/integers.h"

namespace ferrule {
namespace {

// 4 rows x 2 vectors of 16 bytes: 8 accumulators, 2 vectors of B, a broadcast and a product fit
// the 16 registers of the least machine.
constexpr int64_t kTileRows = 4;
template <typename T>
constexpr int64_t kTileColumns = 32 / sizeof(T);

/// Enough rows to repay the copy of a panel.
constexpr int64_t kBlockRows = 128;

template <typename Sum, typename T>
Sum as_sum(T share) {
  if constexpr (std::is_same_v<T, Sum>) {
    return share;
  } else {
    return static_cast<Sum>(static_cast<int32_t>(share));
  }
}

/// Adds the product of `kRows` rows of A and a panel to C.
template <int64_t kRows, typename T, typename Sum>
void add_rows(MatrixView<T> a, const T* panel, int64_t depth, int64_t width, Sum* c,
              int64_t c_stride) {
  constexpr int64_t kColumns = kTileColumns<T>;
  for (int64_t first = 0; first < width; first += kColumns) {
    std::array<std::array<T, kColumns>, kRows> tile{};
    for (int64_t step = 0; step < depth; ++step) {
      const T* b = panel + step * kPanelWidth + first;
#pragma GCC unroll 4
      for (int64_t row = 0; row < kRows; ++row) {
        const T factor = a(row, step);
#pragma GCC unroll 8
        for (int64_t column = 0; column < kColumns; ++column) {
          tile[row][column] += factor * b[column];
        }
      }
    }
    const auto add_tile = [&](int64_t columns) {
#pragma GCC unroll 4
      for (int64_t row = 0; row < kRows; ++row) {
        Sum* out = c + row * c_stride + first;
        for (int64_t column = 0; column < columns; ++column) {
          out[column] += as_sum<Sum>(tile[row][column]);
        }
      }
    };
    if (first + kColumns <= width) {
      add_tile(kColumns);  // A constant count is vectorised.
    } else {
      add_tile(width - first);
    }
  }
}

template <typename T>
void copy_panel(MatrixView<T> b, IndexRange depths, IndexRange columns, T* panel) {
  b.data += depths.begin * b.row_stride + columns.begin * b.column_stride;
  if (b.column_stride == 1) {
    for (int64_t step = 0; step < depths.size(); ++step) {
      std::copy_n(b.data + step * b.row_stride, columns.size(), panel + step * kPanelWidth);
    }
    return;
  }
  for (int64_t column = 0; column < columns.size(); ++column) {
    for (int64_t step = 0; step < depths.size(); ++step) {
      panel[step * kPanelWidth + column] = b(step, column);
    }
  }
}

}  // namespace

void for_each_block(Team& team, int64_t batches, ProductSize size,
                    FunctionRef<void(const ProductBlock&)> body) {
  const int64_t down = ceil_div(size.rows, kBlockRows);
  const int64_t across = ceil_div(size.columns, kPanelWidth);
  const int64_t area = std::min(size.rows, kBlockRows) * std::min(size.columns, kPanelWidth);
  const int64_t cost = area * (std::min<int64_t>(size.depth, INT32_MAX) / 4 + 1);
  team.for_range(batches * down * across, cost, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t row = index / across % down * kBlockRows;
      const int64_t column = index % across * kPanelWidth;
      body({index / (across * down),
            {row, std::min(row + kBlockRows, size.rows)},
            {column, std::min(column + kPanelWidth, size.columns)}});
    }
  });
}

template <typename T, typename Sum>
void multiply_panels(const ProductBlock& block, ProductSize size, MatrixView<T> a,
                     PanelReader<T> read_b, Sum* c) {
  const int64_t width = block.columns.size();
  c += block.columns.begin;
  for (int64_t row = block.rows.begin; row < block.rows.end; ++row) {
    std::fill_n(c + row * size.columns, width, Sum(0));
  }
  alignas(64) std::array<T, kPanelDepth * kPanelWidth> panel;
  // The last tile reads past `width`, and junk there could be slow denormals.
  const int64_t spare = round_up(width, kTileColumns<T>) - width;
  for (int64_t step = 0; spare > 0 && step < std::min(size.depth, kPanelDepth); ++step) {
    std::fill_n(&panel[step * kPanelWidth + width], spare, T(0));
  }
  for (int64_t first = 0; first < size.depth; first += kPanelDepth) {
    if (first > 0) {
      check_cancelled();
    }
    const int64_t depth = std::min(kPanelDepth, size.depth - first);
    read_b({first, first + depth}, block.columns, panel.data());
    const auto rows_from = [&](int64_t row) {
      return MatrixView<T>{a.data + row * a.row_stride + first * a.column_stride, a.row_stride,
                           a.column_stride};
    };
    int64_t row = block.rows.begin;
    for (; row + kTileRows <= block.rows.end; row += kTileRows) {
      add_rows<kTileRows>(rows_from(row), panel.data(), depth, width, c + row * size.columns,
                          size.columns);
    }
    for (; row < block.rows.end; ++row) {
      add_rows<1>(rows_from(row), panel.data(), depth, width, c + row * size.columns, size.columns);
    }
  }
}

template <typename T>
void multiply_block(const ProductBlock& block, ProductSize size, MatrixView<T> a, MatrixView<T> b,
                    T* c) {
  const auto read_b = [&](IndexRange depths, IndexRange columns, T* panel) {
    copy_panel(b, depths, columns, panel);
  };
  multiply_panels<T, T>(block, size, a, read_b, c);
}

template <typename T>
void multiply(Team& team, ProductSize size, MatrixView<T> a, MatrixView<T> b, T* c) {
  for_each_block(team, 1, size,
                 [&](const ProductBlock& block) { multiply_block(block, size, a, b, c); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses.
#define FERRULE_INSTANTIATE(T)                                                                 \
  template void multiply(Team&, ProductSize, MatrixView<T>, MatrixView<T>, T*);                \
  template void multiply_block(const ProductBlock&, ProductSize, MatrixView<T>, MatrixView<T>, \
                               T*);                                                            \
  template void multiply_panels(const ProductBlock&, ProductSize, MatrixView<T>, PanelReader<T>, T*)
// NOLINTEND(bugprone-macro-parentheses)
FERRULE_INSTANTIATE(float);
FERRULE_INSTANTIATE(double);
FERRULE_INSTANTIATE(uint32_t);
FERRULE_INSTANTIATE(uint64_t);
#undef FERRULE_INSTANTIATE

template void multiply_panels(const ProductBlock&, ProductSize, MatrixView<float>,
                              PanelReader<float>, uint32_t*);

}  // namespace ferrule
