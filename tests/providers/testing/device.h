#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "counters.h"
#include "ferrule/ferrule.hpp"
#include "options.h"

namespace testing_provider {

/// Bytes of the device. It keeps them alive, as queued work must.
struct Range {
  std::shared_ptr<void> owner;
  std::span<std::byte> bytes;
};

}  // namespace testing_provider

/// Memory behind numbered handles, and a queue that moves only when somebody waits for it. So a
/// host that reads through a handle, forgets to wait or reads what nothing wrote gets found out.
struct ferrule_device {
  using Options = testing_provider::Options;
  using Range = testing_provider::Range;

  ferrule_device(const ferrule_host& services, Options chosen);

  void describe(ferrule_device_info& info) const;
  bool has_defect(std::string_view name) const { return options.defect == name; }

  /// Fresh memory has every bit set, which is NaN in any floating-point type.
  void* allocate(size_t bytes);
  void release(void* buffer);

  /// Throws unless the bytes lie within a buffer that is alive.
  Range range(ferrule_place place, size_t bytes);

  void upload(ferrule_place to, const void* from, size_t bytes);
  void download(void* to, ferrule_place from, size_t bytes);
  void copy(ferrule_place to, ferrule_place from, size_t bytes);
  void zero(ferrule_place to, size_t bytes);

  /// With the host's memory, the work is done at once.
  void enqueue(std::function<void()> work);

  /// Does all that is queued, and then throws the first failure of it.
  void wait();

  const ferrule_host& host;
  const Options options;
  const ferrule::Environment environment{{.threads = 1}};
  const std::thread::id opener = std::this_thread::get_id();
  std::atomic<bool> is_lost = false;
  std::atomic<int64_t> binds = 0;

 private:
  size_t widened(std::string_view defect, ferrule_place to, size_t bytes);

  testing_provider::Live<testing_provider::Counter::kLiveDevices> live_;
  std::vector<const char*> fusions_;
  std::mutex buffers_mutex_;
  std::map<void*, std::shared_ptr<std::vector<std::byte>>> buffers_;
  uintptr_t last_handle_ = 0;
  std::mutex queue_mutex_;
  std::deque<std::function<void()>> queue_;
};
