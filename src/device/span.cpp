#include "device/span.h"

#include <algorithm>

#include "base/error.h"
#include "base/memory.h"

namespace ferrule::device_bytes {

void require_within(size_t first, size_t count, size_t size) {
  require(first <= size && count <= size - first, "{} elements from {} are outside a span of {}",
          count, first, size);
}

void require_same_size(size_t to, size_t from) {
  require(to == from, "cannot copy {} elements into a span of {}", from, to);
}

void copy(const Device& target, Address to, const Device& source, Address from, size_t bytes) {
  constexpr size_t kLargestStage = 16 << 20;
  if (bytes == 0) {
    return;
  }
  if (&target == &source) {
    target.copy(to, from, bytes);
  } else if (source.uses_host_memory()) {
    target.upload(to, static_cast<std::byte*>(from.handle) + from.offset, bytes);
  } else if (target.uses_host_memory()) {
    source.download(static_cast<std::byte*>(to.handle) + to.offset, from, bytes);
  } else {
    const Memory stage(std::min(bytes, kLargestStage));
    for (size_t done = 0; done < bytes; done += stage.size()) {
      const size_t piece = std::min(stage.size(), bytes - done);
      source.download(stage.data(), {from.handle, from.offset + done}, piece);
      target.upload({to.handle, to.offset + done}, stage.data(), piece);
    }
  }
}

}  // namespace ferrule::device_bytes
