#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {
namespace {

constexpr size_t kLargestBlock = size_t{1} << 46;

bool is_mapped(size_t bytes) {
  return bytes >= kHugePage;
}

/// The kernel gives huge pages only to aligned ranges, so map more than is needed and trim.
///
/// The rest beyond the last whole huge page takes far longer to touch in small ones. That pays only
/// for weights, which are many, and are kept.
std::byte* map_aligned(size_t bytes) {
  const size_t length = round_up(bytes, kHugePage);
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
  const bool is_tight =
      ChargeTo::current().use == MemoryUse::kWeights || bytes % kHugePage < kHugePage / 16;
  const size_t huge = is_tight ? bytes - bytes % kHugePage : length;
  madvise(start, huge, MADV_HUGEPAGE);
  if (huge < length) {
    madvise(start + huge, length - huge, MADV_NOHUGEPAGE);
  }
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
    munmap(data_, round_up(size_, kHugePage));
  } else {
    std::free(data_);
  }
}

}  // namespace ferrule
