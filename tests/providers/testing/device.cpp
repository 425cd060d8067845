#include "device.h"

#include <algorithm>
#include <exception>
#include <utility>

using testing_provider::count;
using testing_provider::Counter;

namespace {

constexpr std::byte kPoison{0xff};

}  // namespace

ferrule_device::ferrule_device(const ferrule_host& services, Options chosen)
    : host(services), options(std::move(chosen)) {
  if (count(Counter::kOpens) > 1 && has_defect("open_once")) {
    throw ferrule::Error(FERRULE_FAILED, "the device is still busy");
  }
  for (const std::string& fusion : options.fusions) {
    fusions_.push_back(fusion.c_str());
  }
  fusions_.push_back(nullptr);
}

void ferrule_device::describe(ferrule_device_info& info) const {
  info.name = "Test device";
  info.flags = (options.host_memory ? FERRULE_DEVICE_USES_HOST_MEMORY : 0) |
               (options.static_shapes ? FERRULE_DEVICE_NEEDS_STATIC_SHAPES : 0) |
               (options.lose_at_run > 0 ? FERRULE_DEVICE_MAY_BE_LOST : 0);
  info.onnx_form = FERRULE_ONNX_WHOLE;
  info.fusions = fusions_.data();
}

void* ferrule_device::allocate(size_t bytes) {
  auto memory = std::make_shared<std::vector<std::byte>>(bytes, kPoison);
  const std::lock_guard lock(buffers_mutex_);
  void* handle = reinterpret_cast<void*>(++last_handle_);  // NOLINT(performance-no-int-to-ptr)
  buffers_[handle] = std::move(memory);
  count(Counter::kAllocations);
  count(Counter::kLiveBuffers);
  return handle;
}

void ferrule_device::release(void* buffer) {
  const std::lock_guard lock(buffers_mutex_);
  const auto entry = buffers_.extract(buffer);
  if (entry.empty()) {
    throw ferrule::Error(FERRULE_FAILED, "the host released a buffer that is not alive");
  }
  if (has_defect("early_release")) {
    std::ranges::fill(*entry.mapped(), kPoison);
  }
  count(Counter::kLiveBuffers, -1);
}

ferrule_device::Range ferrule_device::range(ferrule_place place, size_t bytes) {
  if (bytes == 0) {
    return {};
  }
  if (options.host_memory) {
    return {nullptr, {static_cast<std::byte*>(place.buffer) + place.offset, bytes}};
  }
  const std::lock_guard lock(buffers_mutex_);
  const auto found = buffers_.find(place.buffer);
  if (found == buffers_.end() || place.offset + bytes > found->second->size()) {
    throw ferrule::Error(FERRULE_FAILED, "the host gave a range that is in no buffer");
  }
  return {found->second, std::span(*found->second).subspan(place.offset, bytes)};
}

size_t ferrule_device::widened(std::string_view defect, ferrule_place to, size_t bytes) {
  const std::lock_guard lock(buffers_mutex_);
  return has_defect(defect)
             ? std::min((bytes + 3) / 4 * 4, buffers_.at(to.buffer)->size() - to.offset)
             : bytes;
}

void ferrule_device::upload(ferrule_place to, const void* from, size_t bytes) {
  count(Counter::kUploads);
  count(Counter::kBytesUp, static_cast<int64_t>(bytes));
  const Range target = range(to, widened("wide_upload", to, bytes));
  const std::span source(static_cast<const std::byte*>(from), bytes);
  if (has_defect("late_upload")) {
    enqueue([=] { std::ranges::copy(source, target.bytes.begin()); });
    return;
  }
  std::vector<std::byte> staged(target.bytes.size());
  std::ranges::copy(source, staged.begin());
  enqueue(
      [target, staged = std::move(staged)] { std::ranges::copy(staged, target.bytes.begin()); });
}

void ferrule_device::download(void* to, ferrule_place from, size_t bytes) {
  count(Counter::kDownloads);
  count(Counter::kBytesDown, static_cast<int64_t>(bytes));
  enqueue([to, source = range(from, bytes)] {
    std::ranges::copy(source.bytes, static_cast<std::byte*>(to));
  });
  wait();
}

void ferrule_device::copy(ferrule_place to, ferrule_place from, size_t bytes) {
  count(Counter::kCopies);
  from.offset = has_defect("copy_from_start") ? 0 : from.offset;
  const auto work = [target = range(to, bytes), source = range(from, bytes)] {
    std::ranges::copy(source.bytes, target.bytes.begin());
  };
  if (has_defect("unordered")) {
    work();
  } else {
    enqueue(work);
  }
}

void ferrule_device::zero(ferrule_place to, size_t bytes) {
  enqueue([target = range(to, widened("wide_zero", to, bytes))] {
    std::ranges::fill(target.bytes, std::byte{0});
  });
}

void ferrule_device::enqueue(std::function<void()> work) {
  if (options.host_memory) {
    work();
    return;
  }
  const std::lock_guard lock(queue_mutex_);
  queue_.push_back(std::move(work));
}

void ferrule_device::wait() {
  const std::lock_guard lock(queue_mutex_);
  std::exception_ptr failure;
  for (; !queue_.empty(); queue_.pop_front()) {
    try {
      queue_.front()();
    } catch (...) {
      failure = failure ? failure : std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}
