#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace ferrule::gpu {

/// Of the offsets of ranges. It is the most that WebGPU may ask, and what cuBLASLt likes best.
inline constexpr size_t kAlignment = 256;

/// Memory of the device. Work that is queued may still use it after it is destroyed.
struct Buffer {
  virtual ~Buffer() = default;

  /// Unlike its address, this is never that of another buffer.
  const uint64_t serial = next_serial++;

 private:
  static inline std::atomic<uint64_t> next_serial = 0;
};

struct Range {
  Buffer* buffer;
  size_t offset;
  size_t bytes;
};

/// A step's kernel or library call, compiled.
struct Program {
  virtual ~Program() = default;
};

struct Command {
  const Program* program;
  /// The first is the number of groups, which is not 0. Their count is a multiple of four.
  std::span<const int32_t> parameters;
  /// Aligned, not empty, and whole words.
  std::vector<Range> ranges;
};

/// Commands that are ready to be queued, any number of times while their buffers live.
struct Recording {
  virtual ~Recording() = default;
  virtual void submit() = 0;
};

/// All that differs between the GPU providers: one device with one queue. Any thread may call it.
/// It throws `Failure`, and outlives what it makes.
class Driver {
 public:
  struct Description {
    std::string name;
    Target target;
    size_t largest_buffer = 0;  ///< 0 for no limit.
    /// The values of the option "device" that would work.
    std::vector<std::string> devices;
  };

  virtual ~Driver() = default;

  virtual const Description& description() const = 0;

  /// Kernels may use it up to the next multiple of four bytes.
  virtual std::unique_ptr<Buffer> allocate(size_t bytes) = 0;

  // As in provider.h.
  virtual void upload(Range to, const void* from) = 0;
  virtual void download(void* to, Range from) = 0;
  virtual void copy(Range to, Range from) = 0;
  virtual void zero(Range to) = 0;
  virtual void wait() = 0;

  virtual std::unique_ptr<Program> compile(const Step& step) = 0;

  /// The programs and the parameters outlive the result. If it `repeats`, it is worth more work.
  virtual std::unique_ptr<Recording> record(std::vector<Command> commands, bool repeats) = 0;
};

}  // namespace ferrule::gpu
