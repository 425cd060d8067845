#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {
namespace {

constexpr size_t kLargestBlock = size_t{1} << 46;
constexpr size_t kLargestPage = 64 << 10;

bool is_mapped(size_t bytes) {
  return bytes >= kHugePage;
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
  if (!is_mapped(bytes)) {
    const size_t length = round_up(bytes == 0 ? 1 : bytes, kAlignment);
    data_ = static_cast<std::byte*>(std::aligned_alloc(kAlignment, length));
  } else if (bytes <= kLargestBlock) {
    data_ = map_aligned(bytes);
  }
  if (data_ == nullptr) {
    fail(ErrorCode::kOutOfMemory, "out of memory: cannot allocate {} bytes", bytes);
  }
}

Memory::~Memory() {
  if (is_mapped(size_)) {
    munmap(data_, round_up(size_, kLargestPage));
  } else {
    std::free(data_);
  }
}

}  // namespace ferrule
