// A model may rightly ask for gigabytes. These stand in for the allocators, so that such a request
// fails as it would on a full machine, and is no finding.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <new>

namespace {

/// libFuzzer itself needs a little over 20 MiB at once.
constexpr size_t kLargestAllocation = 24 << 20;

/// AddressSanitizer cannot see the ends of a mapped tensor, so there are none.
constexpr size_t kLargestMapping = 2 << 20;

}  // namespace

#pragma GCC visibility push(default)

// A sanitizer has its own of every form, so none can be left to call another by default.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return bytes <= kLargestAllocation ? std::malloc(bytes) : nullptr;
}

void* operator new(size_t bytes) {
  void* block = operator new(bytes, std::nothrow);
  return block != nullptr ? block : throw std::bad_alloc();
}

void* operator new[](size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, tag);
}

void* operator new[](size_t bytes) {
  return operator new(bytes);
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept {
  std::free(block);
}

void operator delete[](void* block) noexcept {
  std::free(block);
}

void operator delete[](void* block, size_t /*bytes*/) noexcept {
  std::free(block);
}

extern "C" void* mmap(void* address, size_t bytes, int protection, int flags, int file,
                      off_t offset) noexcept {
  if (bytes > kLargestMapping) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  const long result = syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
  return reinterpret_cast<void*>(result);  // NOLINT(performance-no-int-to-ptr)
}

#pragma GCC visibility pop
