#include "ops/movement/copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "support/integers.h"

namespace ferrule {
namespace {

/// A block and its copy fit in the first-level cache together.
constexpr int64_t kBlockBytes = 16384;

/// How many source rows a transposing block reads side by side. Their cache lines must outlive the
/// block even when the stride is a power of two.
constexpr int64_t kTransposedColumns = 64;

/// A loop of fewer turns is not worth having innermost.
constexpr int64_t kShortLoop = 8;

/// One loop of a copy. The strides are in bytes.
struct Axis {
  int64_t length = 1;
  int64_t from = 0;
  int64_t to = 0;
  int64_t per_block = 1;
};

/// The three innermost loops, outermost first.
using Block = std::array<Axis, 3>;

/// Sixteen bytes, which every supported processor holds in one register.
using Quad [[gnu::vector_size(16)]] = uint32_t;
constexpr int64_t kQuadBytes = sizeof(Quad);

Quad load(const std::byte* from) {
  Quad quad;
  std::memcpy(&quad, from, sizeof quad);
  return quad;
}

void store(std::byte* to, Quad quad) {
  std::memcpy(to, &quad, sizeof quad);
}

/// Fills a row, which is no shorter than a quad, with one item.
template <typename Item>
void repeat_item(std::byte* to, const std::byte* from, int64_t bytes) {
  Item item = 0;
  std::memcpy(&item, from, sizeof item);
  std::array<Item, kQuadBytes / sizeof(Item)> items;
  items.fill(item);
  const auto quad = std::bit_cast<Quad>(items);
#pragma GCC unroll 4
  for (int64_t done = 0; done + kQuadBytes < bytes; done += kQuadBytes) {
    store(to + done, quad);
  }
  store(to + bytes - kQuadBytes, quad);
}

using Repeater = void (*)(std::byte* to, const std::byte* from, int64_t bytes);

/// Null if items of this size are copied one by one.
Repeater repeater_for(int64_t item_bytes) {
  switch (item_bytes) {
    case 1: return repeat_item<uint8_t>;
    case 2: return repeat_item<uint16_t>;
    case 4: return repeat_item<uint32_t>;
    case 8: return repeat_item<uint64_t>;
    default: return nullptr;
  }
}

/// Turns a square of four by four items of four bytes.
void transpose_square(std::byte* to, int64_t to_stride, const std::byte* from,
                      int64_t from_stride) {
  const auto low = [](Quad x, Quad y) { return __builtin_shufflevector(x, y, 0, 4, 1, 5); };
  const auto high = [](Quad x, Quad y) { return __builtin_shufflevector(x, y, 2, 6, 3, 7); };
  const Quad a = load(from);
  const Quad b = load(from + from_stride);
  const Quad c = load(from + 2 * from_stride);
  const Quad d = load(from + 3 * from_stride);
  store(to, low(low(a, c), low(b, d)));
  store(to + to_stride, high(low(a, c), low(b, d)));
  store(to + 2 * to_stride, low(high(a, c), high(b, d)));
  store(to + 3 * to_stride, high(high(a, c), high(b, d)));
}

/// For a block whose rows are dense in the source and whose columns are dense in the target, and
/// that has at least four of each. The last squares overlap the ones before them.
void transpose_block(const Block& block, const std::byte* from, std::byte* to) {
  const auto [planes, rows, columns] = block;
  for (int64_t plane = 0; plane < planes.length; ++plane) {
    for (int64_t next_row = 0; next_row < rows.length; next_row += 4) {
      const int64_t row = std::min(next_row, rows.length - 4);
      const std::byte* const source = from + plane * planes.from + row * rows.from;
      std::byte* const target = to + plane * planes.to + row * rows.to;
      for (int64_t next_column = 0; next_column < columns.length; next_column += 4) {
        const int64_t column = std::min(next_column, columns.length - 4);
        transpose_square(target + column * columns.to, rows.to, source + column * columns.from,
                         columns.from);
      }
    }
  }
}

template <typename CopyRow>
void for_each_row(const Block& block, const std::byte* from, std::byte* to, CopyRow copy_row) {
  const Axis planes = block[0];
  const Axis rows = block[1];
  for (int64_t plane = 0; plane < planes.length; ++plane) {
    for (int64_t row = 0; row < rows.length; ++row) {
      copy_row(to + plane * planes.to + row * rows.to,
               from + plane * planes.from + row * rows.from);
    }
  }
}

void copy_block(Block block, int64_t item_bytes, const std::byte* from, std::byte* to) {
  if (item_bytes == 4 && block[1].from == 4 && block[2].to == 4 &&
      std::min(block[1].length, block[2].length) >= 4) {
    return transpose_block(block, from, to);
  }
  if (block[2].length < kShortLoop) {
    std::swap(block[2], *std::ranges::max_element(block, {}, &Axis::length));
  }
  const Axis columns = block[2];
  const int64_t row_bytes = columns.length * item_bytes;
  if (columns.to == item_bytes && columns.from == item_bytes) {
    for_each_row(block, from, to, [=](std::byte* target, const std::byte* source) {
      std::memcpy(target, source, row_bytes);
    });
  } else if (const Repeater repeat = repeater_for(item_bytes);
             columns.to == item_bytes && columns.from == 0 && row_bytes >= kQuadBytes &&
             repeat != nullptr) {
    for_each_row(block, from, to, [=](std::byte* target, const std::byte* source) {
      repeat(target, source, row_bytes);
    });
  } else {
    with_copier(item_bytes, [&](auto copy_item) {
      for_each_row(block, from, to, [=](std::byte* target, const std::byte* source) {
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns.length; ++column) {
          copy_item(target + column * columns.to, source + column * columns.from);
        }
      });
    });
  }
}

/// A copy as a nest of loops over items, cut into blocks that threads take in any order.
class BlockedCopy {
 public:
  BlockedCopy(const Shape& shape, int64_t width, const Shape& from, const Shape& to)
      : item_bytes_(width) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      add_loop({shape[axis], from[axis] * width, to[axis] * width});
    }
    take_short_runs_as_items();
    while (axes_.size() < Block().size()) {
      axes_.insert(0, {});
    }
    choose_blocks();
  }

  void run(Team& team, const std::byte* from, std::byte* to) const {
    int64_t blocks = 1;
    int64_t block_bytes = item_bytes_;
    for (const Axis& axis : axes_) {
      blocks *= ceil_div(axis.length, axis.per_block);
      block_bytes *= axis.per_block;
    }
    team.for_range(blocks, block_bytes / 4, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        run_block(block, from, to);
      }
    });
  }

 private:
  /// Merges the loop into the last one where both tensors allow.
  void add_loop(Axis axis) {
    if (axis.length == 1) {
      return;
    }
    if (!axes_.empty() && axes_.back().from == axis.from * axis.length &&
        axes_.back().to == axis.to * axis.length) {
      axis.length *= axes_.back().length;
      axes_.pop_back();
    }
    axes_.push_back(axis);
  }

  void take_short_runs_as_items() {
    if (!axes_.empty() && axes_.back().from == item_bytes_ && axes_.back().to == item_bytes_ &&
        axes_.back().length * item_bytes_ <= int64_t{SizedCopier::kMostInline}) {
      item_bytes_ *= axes_.back().length;
      axes_.pop_back();
    }
  }

  void choose_blocks() {
    // If an outer loop reads more closely than the innermost, the two go in one block, so that
    // every cache line is used whole on both sides.
    Axis* const columns = &axes_.back();
    Axis* closest = columns;
    for (Axis& axis : axes_) {
      if (axis.from != 0 && std::abs(axis.from) < std::abs(closest->from)) {
        closest = &axis;
      }
    }
    int64_t room = kBlockBytes / item_bytes_;
    int64_t most_columns = room;
    if (closest != columns) {
      std::rotate(closest, closest + 1, columns);
      most_columns = std::max(kTransposedColumns, room / columns[-1].length);
    }
    for (size_t depth = 0; depth < Block().size(); ++depth) {
      Axis& axis = *(columns - depth);
      axis.per_block = std::min(axis.length, depth == 0 ? most_columns : room);
      room = std::max<int64_t>(room / axis.per_block, 1);
    }
  }

  void run_block(int64_t number, const std::byte* from, std::byte* to) const {
    Block block;
    for (size_t depth = 0; depth < axes_.size(); ++depth) {
      Axis axis = axes_[axes_.size() - 1 - depth];
      if (axis.per_block < axis.length) {
        const int64_t blocks = ceil_div(axis.length, axis.per_block);
        const int64_t first = number % blocks * axis.per_block;
        number /= blocks;
        from += first * axis.from;
        to += first * axis.to;
        axis.length = std::min(axis.per_block, axis.length - first);
      }
      if (depth < block.size()) {
        block[block.size() - 1 - depth] = axis;
      }
    }
    copy_block(block, item_bytes_, from, to);
  }

  int64_t item_bytes_;
  SmallVector<Axis, 6> axes_;
};

bool is_empty(const Shape& shape) {
  return std::ranges::find(shape, 0) != shape.end();
}

}  // namespace

void copy_box(Team& team, const Shape& shape, const Tensor& source, const Strided& from,
              const Tensor& target, const Strided& to) {
  if (!is_empty(shape)) {
    const auto width = static_cast<int64_t>(element_size(target.element()));
    BlockedCopy(shape, width, from.strides, to.strides)
        .run(team, source.raw() + from.offset * width, target.raw() + to.offset * width);
  }
}

void copy_all(Team& team, const Tensor& source, const Tensor& target) {
  if (source.raw() != target.raw()) {
    copy_box(team, {source.size()}, source, {{1}}, target, {{1}});
  }
}

void fill_box(Team& team, const Shape& shape, const Tensor& value, const Tensor& target,
              const Strided& to) {
  copy_box(team, shape, value, {Shape(shape.size())}, target, to);
}

void fill_all(Team& team, const Tensor& value, const Tensor& target) {
  fill_box(team, {target.size()}, value, target, {{1}});
}

Tensor zero_of(ElementType element) {
  static constexpr StringElement kWidest;
  return Tensor::borrow(element, {}, const_cast<StringElement*>(&kWidest));
}

void Reading::copy(Team& team, const Tensor& input, const Tensor& output) const {
  copy_box(team, shape, input, from, output, {dense_strides(shape)});
}

std::optional<Dims> Reading::contents(const Fact& input) const {
  const std::optional<Dims> source = input.integers();
  if (!source || shape.size() > kMostDimensions ||
      element_count(shape) > int64_t{Fact::kMostContents}) {
    return std::nullopt;
  }
  Dims result(element_count(shape));
  for (int64_t index = 0; index < std::ssize(result); ++index) {
    int64_t offset = from.offset;
    for (int64_t rest = index, axis = std::ssize(shape) - 1; rest > 0; rest /= shape[axis--]) {
      offset += rest % shape[axis] * from.strides[axis];
    }
    result[index] = (*source)[offset];
  }
  return result;
}

}  // namespace ferrule
