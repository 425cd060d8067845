#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {
namespace {

constexpr size_t kLargestBlock = size_t{1} << 46;
constexpr size_t kLargestPage = 64 << 10;

/// A run's results come and go. Mapped anew each time, they would take longer to touch than to
/// compute, so up to this size they are left to the C library, which keeps a few for reuse.
constexpr size_t kLargestReused = 16 << 20;

/// A large block from the C library. It starts at an odd multiple of the alignment, which tells it
/// from a mapped one, and just ahead of it is the address to free.
std::byte* allocate_reused(size_t bytes) {
  auto* block = static_cast<std::byte*>(std::malloc(bytes + 3 * kAlignment));
  if (block == nullptr) {
    return nullptr;
  }
  std::byte* start = block + -reinterpret_cast<uintptr_t>(block) % (2 * kAlignment) + kAlignment;
  std::memcpy(start - sizeof block, &block, sizeof block);
  return start;
}

void free_reused(std::byte* start) {
  std::byte* block = nullptr;
  std::memcpy(&block, start - sizeof block, sizeof block);
  std::free(block);
}

/// The kernel gives huge pages only to aligned ranges, so map more than is needed and trim.
std::byte* map_aligned(size_t bytes) {
  const size_t length = round_up(bytes, kLargestPage);
  void* mapping =
      mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePage;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) {
    munmap(mapping, lead);
  }
  munmap(start + length, kHugePage - lead);
  madvise(start, length, MADV_HUGEPAGE);
  return start;
}

}  // namespace

Memory::Memory(size_t bytes) : charge_(bytes <= kLargestBlock ? bytes : 0), size_(bytes) {
  if (bytes < kHugePage) {
    const size_t length = round_up(bytes == 0 ? 1 : bytes, kAlignment);
    data_ = static_cast<std::byte*>(std::aligned_alloc(kAlignment, length));
  } else if (bytes <= kLargestReused && ChargeTo::current().use == MemoryUse::kTensors) {
    data_ = allocate_reused(bytes);
  } else if (bytes <= kLargestBlock) {
    data_ = map_aligned(bytes);
  }
  if (data_ == nullptr) {
    fail(ErrorCode::kOutOfMemory, "out of memory: cannot allocate {} bytes", bytes);
  }
}

Memory::~Memory() {
  if (size_ < kHugePage) {
    std::free(data_);
  } else if (reinterpret_cast<uintptr_t>(data_) % kHugePage == 0) {
    munmap(data_, round_up(size_, kLargestPage));
  } else {
    free_reused(data_);
  }
}

}  // namespace ferrule
