#include "support/arena_planner.h"

#include <iterator>
#include <map>
#include <new>
#include <queue>
#include <set>
#include <utility>

namespace ferrule {
namespace {

/// A best-fit allocator over offsets. The arena grows only when no gap is large enough.
class Gaps {
 public:
  size_t end() const { return end_; }

  size_t take(size_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      return grow(bytes);
    }
    const auto [size, offset] = *fit;
    remove(offset, size);
    if (size > bytes) {
      add(offset + bytes, size - bytes);
    }
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) {
      bytes += next->second;
      remove(next->first, next->second);
    }
    const size_t start = absorb_gap_before(offset);
    add(start, offset + bytes - start);
  }

 private:
  size_t grow(size_t bytes) {
    const size_t offset = absorb_gap_before(end_);
    if (__builtin_add_overflow(offset, bytes, &end_)) {
      throw std::bad_alloc();
    }
    return offset;
  }

  /// Removes the gap that ends at `offset` and returns its start, or `offset` if there is none.
  size_t absorb_gap_before(size_t offset) {
    const auto next = by_offset_.lower_bound(offset);
    if (next == by_offset_.begin()) {
      return offset;
    }
    const auto [start, size] = *std::prev(next);
    if (start + size != offset) {
      return offset;
    }
    remove(start, size);
    return start;
  }

  void add(size_t offset, size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  void remove(size_t offset, size_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_ = 0;
};

}  // namespace

ArenaPlan plan_arena(std::span<const Lifetime> blocks, size_t alignment) {
  const auto padded = [&](size_t block) {
    return (blocks[block].bytes + alignment - 1) / alignment * alignment;
  };
  const auto ends_later = [&](size_t a, size_t b) { return blocks[a].last > blocks[b].last; };
  std::priority_queue<size_t, std::vector<size_t>, decltype(ends_later)> in_use(ends_later);

  ArenaPlan plan{.offsets = std::vector<size_t>(blocks.size())};
  Gaps gaps;
  for (size_t block = 0; block < blocks.size(); ++block) {
    while (!in_use.empty() && blocks[in_use.top()].last < blocks[block].first) {
      gaps.give_back(plan.offsets[in_use.top()], padded(in_use.top()));
      in_use.pop();
    }
    if (blocks[block].bytes > 0) {
      plan.offsets[block] = gaps.take(padded(block));
      in_use.push(block);
    }
  }
  plan.bytes = gaps.end();
  return plan;
}

}  // namespace ferrule
