#include "base/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"

namespace ferrule {

Descriptor SharedMemory::create(size_t bytes) {
  // It counts as a file, and to pass the limit on those raises a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    fail(ErrorCode::kOutOfMemory, "cannot share {} bytes: the limit on the size of files is {}",
         bytes, limit.rlim_cur);
  }
  Descriptor memory(memfd_create("ferrule", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (memory.number() < 0) {
    fail_in_system("make shared memory");
  }
  if (ftruncate(memory.number(), static_cast<off_t>(bytes)) != 0) {
    fail(ErrorCode::kOutOfMemory, "cannot make {} bytes of shared memory", bytes);
  }
  if (fcntl(memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    fail_in_system("seal shared memory");
  }
  return memory;
}

SharedMemory::SharedMemory(const Descriptor& memory, size_t bytes) : size_(bytes) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.number(), 0);
  if (address == MAP_FAILED) {
    fail_in_system("map shared memory");
  }
  data_ = static_cast<std::byte*>(address);
}

SharedMemory::~SharedMemory() {
  if (data_ != nullptr) {
    munmap(data_, size_);
  }
}

}  // namespace ferrule
