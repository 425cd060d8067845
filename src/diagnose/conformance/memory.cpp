#include "diagnose/conformance/memory.h"

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <vector>

#include "base/error.h"

namespace ferrule::conformance {
namespace {

using Bytes = std::vector<uint8_t>;

struct ByteRange {
  size_t offset;
  size_t size;
};

constexpr size_t kBufferSize = 1031;
constexpr auto kRanges = std::to_array<ByteRange>(
    {{0, 1}, {1, 1}, {3, 2}, {5, 7}, {16, 16}, {64, 255}, {257, 256}, {kBufferSize - 3, 3}});

/// A buffer of the device, and what it should hold. Only `check` waits for the queue.
class MirroredBuffer {
 public:
  MirroredBuffer(const Device& device, size_t size, uint32_t seed)
      : device_(device), buffer_(device.allocate(size)), mirror_(size), random_(seed) {
    upload({0, size});
  }

  void upload(ByteRange range, bool reuses_source = false) {
    // It is kept, so that a provider that reads it too late does no harm.
    Bytes& source = sources_.emplace_back(range.size);
    std::generate(source.begin(), source.end(), [&] { return 1 + random_() % 255; });
    std::ranges::copy(source, mirror_.begin() + range.offset);
    device_.upload(at(range.offset), source.data(), range.size);
    if (reuses_source) {
      std::ranges::fill(source, 0);
    }
  }

  void zero(ByteRange range) {
    std::fill_n(mirror_.begin() + range.offset, range.size, 0);
    device_.zero(at(range.offset), range.size);
  }

  void copy(size_t offset, const MirroredBuffer& from, ByteRange range) {
    std::copy_n(from.mirror_.begin() + range.offset, range.size, mirror_.begin() + offset);
    device_.copy(at(offset), from.at(range.offset), range.size);
  }

  void release() { buffer_ = nullptr; }

  void check(const std::string& after) const { check({0, mirror_.size()}, after); }

  void check(ByteRange range, const std::string& after) const {
    constexpr size_t kMargin = 64;
    Bytes read(range.size + 2 * kMargin);
    device_.download(&read[kMargin], at(range.offset), range.size);
    for (size_t index = 0; index < read.size(); ++index) {
      const size_t place = range.offset + index - kMargin;
      if (index < kMargin || index >= kMargin + range.size) {
        require(read[index] == 0, "a download of {} bytes wrote outside them", range.size);
      } else {
        require(read[index] == mirror_[place], "after {}, byte {} of {} is {} instead of {}", after,
                place, mirror_.size(), int{read[index]}, int{mirror_[place]});
      }
    }
  }

 private:
  Address at(size_t offset) const { return {buffer_->handle(), offset}; }

  const Device& device_;
  std::shared_ptr<Buffer> buffer_;
  Bytes mirror_;
  std::deque<Bytes> sources_;
  std::mt19937 random_;
};

std::string in_words(const char* what, ByteRange range) {
  return text("{} {} bytes at offset {}", what, range.size, range.offset);
}

void check_round_trips(const LibraryDevice& device) {
  for (const size_t size : {1, 3, 64, 4099, (1 << 20) + 1}) {
    MirroredBuffer(device, size, 1).check("an upload of the whole buffer");
  }
}

void check_uploads(const LibraryDevice& device) {
  MirroredBuffer buffer(device, kBufferSize, 2);
  for (const ByteRange range : kRanges) {
    buffer.upload(range);
    buffer.check(in_words("uploading", range));
  }
}

void check_downloads(const LibraryDevice& device) {
  const MirroredBuffer buffer(device, kBufferSize, 3);
  for (const ByteRange range : kRanges) {
    buffer.check(range, in_words("downloading", range));
  }
}

void check_zeroing(const LibraryDevice& device) {
  for (const ByteRange range : kRanges) {
    MirroredBuffer buffer(device, kBufferSize, 4);
    buffer.zero(range);
    buffer.check(in_words("zeroing", range));
  }
}

void check_copies(const LibraryDevice& device) {
  MirroredBuffer source(device, kBufferSize, 5);
  MirroredBuffer target(device, kBufferSize, 6);
  device.wait();
  for (const ByteRange range : kRanges) {
    target.copy(range.size % 5, source, range);
    target.check(in_words("copying", range));
    source.copy((range.offset + kBufferSize / 2) % (kBufferSize - range.size), source, range);
    source.check(in_words("copying within a buffer", range));
  }
}

void check_source_reuse(const LibraryDevice& device) {
  MirroredBuffer buffer(device, 1 << 18, 7);
  buffer.upload({0, 1 << 18}, true);
  buffer.check("an upload whose source was overwritten as soon as it returned");
}

void check_order(const LibraryDevice& device) {
  constexpr size_t kWord = 16;  // Aligned, so that this fails for the order alone.
  constexpr size_t kWords = 64;
  std::array buffers = {MirroredBuffer(device, kWord * kWords, 8),
                        MirroredBuffer(device, kWord * kWords, 9)};
  std::mt19937 random(10);
  for (int step = 0; step < 300; ++step) {
    const size_t words = 1 + random() % 8;
    const ByteRange range{kWord * (random() % (kWords - words)), kWord * words};
    const size_t side = random() % 2;
    switch (step % 4) {
      case 0: buffers[side].upload(range); break;
      case 1: buffers[side].zero({range.offset, kWord}); break;
      default: buffers[side].copy(kWord * (random() % (kWords - words)), buffers[1 - side], range);
    }
  }
  for (const MirroredBuffer& buffer : buffers) {
    buffer.check("300 uploads, copies and zeroings with no wait between them");
  }
}

void check_release(const LibraryDevice& device) {
  constexpr size_t kSize = 1 << 18;
  MirroredBuffer source(device, kSize, 11);
  MirroredBuffer target(device, kSize, 12);
  device.wait();
  target.copy(0, source, {0, kSize});
  source.release();
  device.trim();
  const MirroredBuffer successor(device, kSize, 13);
  target.check("a copy whose source was released at once");
  successor.check("an upload into a new buffer");
}

}  // namespace

std::span<const MemoryCheck> memory_checks() {
  static constexpr auto kChecks = std::to_array<MemoryCheck>({
      {"what is uploaded comes back", check_round_trips},
      {"an upload touches only its range", check_uploads},
      {"a download touches only its range", check_downloads},
      {"zeroing touches only its range", check_zeroing},
      {"a copy touches only its range", check_copies},
      {"an upload's source is free once it returns", check_source_reuse},
      {"work takes effect in order", check_order},
      {"a buffer outlives its release while work is queued", check_release},
  });
  return kChecks;
}

}  // namespace ferrule::conformance
