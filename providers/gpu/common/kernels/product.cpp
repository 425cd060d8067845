#include "kernels/product.h"

#include "language/control.h"

namespace ferrule::gpu {
namespace {

// A group of 16 x 16 threads makes 64 x 64 results, and each thread keeps 4 x 4 of them in
// registers: 16 multiply-adds for 8 reads of shared memory. The two tiles take 8 kB of WebGPU's 16.
constexpr int kSide = 16;
constexpr int kPerThread = 4;
constexpr int kTile = kSide * kPerThread;
constexpr int kTileDepth = 16;
// Odd, so that threads which store neighbouring depths use different banks.
constexpr int kTileStride = kTile + 1;

/// Up to here, reading the right side once for each row costs less than filling a tile.
constexpr int kFewRows = 4;

/// Fills a tile, laid out as [depth, line], with zeros for what is outside the matrix.
void load_tile(const Factor& factor, const SharedArray& tile, Expr batch, Expr first_line,
               Expr lines, Expr first_depth, Expr depth) {
  const int runs = kTileDepth / factor.run;
  loop(thread_index(), kTile * runs, kThreads, [&](Expr item) {
    const Expr line = factor.is_along_depth ? item / runs : item % kTile;
    const Expr step = (factor.is_along_depth ? item % runs : item / kTile) * factor.run;
    std::vector<Variable> values = zeroed_variables(factor.run);
    when(first_line + line < lines && first_depth + step < depth, [&] {
      const std::vector<Expr> loaded = factor.load(batch, first_line + line, first_depth + step);
      for (int index = 0; index < factor.run; ++index) {
        values[index] = loaded[index];
      }
    });
    for (int index = 0; index < factor.run; ++index) {
      tile.set((step + index) * kTileStride + line, values[index]);
    }
  });
}

}  // namespace

void multiply_tiles(Planner& planner, const Product& product, const Size& is_wanted) {
  const Size down = groups_of(product.rows, kTile);
  const Size across = groups_of(product.columns, kTile);
  planner.launch(kThreads, is_wanted * product.batches * down * across, [&] {
    const Index group({product.batches, down, across}, group_index());
    const Expr batch = group.coordinates[0];
    const Expr first_row = group.coordinates[1] * kTile;
    const Expr first_column = group.coordinates[2] * kTile;
    // A thread's results are 16 apart, so that neighbours read and write neighbouring words.
    const Expr row = thread_index() / kSide;
    const Expr column = thread_index() % kSide;
    const SharedArray left(Type::kF32, kTileDepth * kTileStride);
    const SharedArray right(Type::kF32, kTileDepth * kTileStride);
    std::vector<Variable> sums = zeroed_variables(kPerThread * kPerThread);
    loop(0, product.depth, kTileDepth, [&](Expr depth) {
      load_tile(product.left, left, batch, first_row, product.rows, depth, product.depth);
      load_tile(product.right, right, batch, first_column, product.columns, depth, product.depth);
      barrier();
      loop(0, kTileDepth * kTileStride, kTileStride, [&](Expr step) {
        std::vector<Expr> lefts;
        std::vector<Expr> rights;
        for (int index = 0; index < kPerThread; ++index) {
          lefts.push_back(left[step + row + index * kSide]);
          rights.push_back(right[step + column + index * kSide]);
        }
        for (size_t index = 0; index < sums.size(); ++index) {
          sums[index] += lefts[index / kPerThread] * rights[index % kPerThread];
        }
      });
      barrier();
    });

    // Picking each sum out by its number leaves one copy of the epilogue to compile, and not 16.
    loop(kPerThread * kPerThread, [&](Expr which) {
      Expr sum = sums[0];
      for (int index = 1; index < kPerThread * kPerThread; ++index) {
        sum = choose(which == index, sums[index], sum);
      }
      const Expr y = first_row + row + which / kPerThread * kSide;
      const Expr x = first_column + column + which % kPerThread * kSide;
      when(y < product.rows && x < product.columns, [&] { product.write(batch, y, x, sum); });
    });
  });
}

/// A group makes a few columns of one row, and several threads share each sum. The 32 threads of a
/// warp lie along whichever axis of the right side is together in memory.
void multiply_rows(Planner& planner, const Product& product, const Size& is_wanted) {
  const Factor& right = product.right;
  const int sharers = right.is_along_depth ? 32 : kThreads / 32;
  const int width = kThreads / sharers;
  const Size across = groups_of(product.columns, width);
  planner.launch(kThreads, is_wanted * product.batches * product.rows * across, [&] {
    const Index group({product.batches, across, product.rows}, group_index());
    const Expr batch = group.coordinates[0];
    const Expr row = group.coordinates[2];
    const Expr thread = thread_index();
    const Expr share = right.is_along_depth ? thread % sharers : thread / width;
    const Expr column =
        group.coordinates[1] * width + (right.is_along_depth ? thread / sharers : thread % width);
    const Expr is_real = column < product.columns;

    Variable sum(0.0);
    loop(share * right.run, choose(is_real, product.depth, 0), sharers * right.run,
         [&](Expr depth) {
           const std::vector<Expr> weights = right.load(batch, column, depth);
           for (int step = 0; step < right.run; ++step) {
             const auto factor = [&] { return product.left.load(batch, row, depth + step)[0]; };
             sum += weights[step] *
                    (step == 0 ? factor() : when(depth + step < product.depth, factor, 0.0));
           }
         });
    const SharedArray sums(Type::kF32, kThreads);
    sums.set(thread, sum);
    barrier();
    when(is_real && share == 0, [&] {
      const int stride = right.is_along_depth ? 1 : width;
      loop(stride, sharers * stride, stride, [&](Expr other) { sum += sums[thread + other]; });
      product.write(batch, row, column, sum);
    });
  });
}

Size has_few_rows(const Product& product) {
  return is_at_most(product.rows, kFewRows);
}

void multiply(Planner& planner, const Product& product) {
  multiply_rows(planner, product, has_few_rows(product));
  multiply_tiles(planner, product, 1 - has_few_rows(product));
}

}  // namespace ferrule::gpu
