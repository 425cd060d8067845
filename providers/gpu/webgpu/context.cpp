#include "context.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ferrule::gpu::webgpu {
namespace {

/// Writes are staged in memory of the driver's until the queue has done them.
constexpr size_t kMostStagedBytes = size_t{64} << 20;

struct Adapter {
  Handle<WGPUAdapter, wgpuAdapterRelease> handle;
  std::string name;
  WGPUAdapterType type;
};

/// Discrete GPUs come first, and software last.
std::vector<Adapter> find_adapters(WGPUInstance instance) {
  std::vector<WGPUAdapter> found(wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!found.empty()) {
    wgpuInstanceEnumerateAdapters(instance, nullptr, found.data());
  }
  std::vector<Adapter> adapters(found.size());
  for (size_t index = 0; index < found.size(); ++index) {
    WGPUAdapterInfo info{};
    wgpuAdapterGetInfo(found[index], &info);
    adapters[index] = {decltype(Adapter::handle)(found[index]), from_view(info.device),
                       info.adapterType};
    wgpuAdapterInfoFreeMembers(info);
  }
  std::ranges::stable_sort(adapters, {}, [](const Adapter& adapter) {
    return std::pair(adapter.type == WGPUAdapterType_CPU, adapter.type);
  });
  return adapters;
}

std::string on_one_line(std::string text) {
  constexpr std::string_view kHeading = "Caused by:";
  if (const size_t heading = text.find(kHeading); heading != text.npos) {
    text.erase(0, text.find_first_not_of("\n ", heading + kHeading.size()));
  }
  std::ranges::replace(text, '\n', ' ');
  const auto are_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  text.erase(std::unique(text.begin(), text.end(), are_spaces), text.end());
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// wgpu-native calls most errors validation errors, so only their words tell them apart. Where
/// memory runs out, it gives up the device, unless that was for a buffer.
ferrule_code code_for(WGPUErrorType type, std::string_view message) {
  const auto says = [&](std::string_view words) { return message.find(words) != message.npos; };
  if (type == WGPUErrorType_OutOfMemory || says("Not enough memory")) {
    return says("wgpuQueue") || says("wgpuCommand") ? FERRULE_DEVICE_LOST : FERRULE_OUT_OF_MEMORY;
  }
  return says("device is lost") ? FERRULE_DEVICE_LOST : FERRULE_FAILED;
}

WGPUInstance create_instance() {
  // OpenGL is left out, as it ties a device to a thread.
  WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                            .backends = WGPUInstanceBackend_Primary,
                            .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  return wgpuCreateInstance(&descriptor);
}

}  // namespace

Context::Context(const Options& options) : instance_(create_instance()) {
  std::vector<Adapter> adapters = find_adapters(instance_.get());
  if (adapters.empty()) {
    throw Failure(FERRULE_NOT_FOUND, "there is no GPU. Is a Vulkan driver installed?");
  }
  const std::string first = adapters[0].name;
  std::erase_if(adapters, [&](const Adapter& adapter) {
    return adapter.type == WGPUAdapterType_CPU && !options.allows_software;
  });
  if (adapters.empty()) {
    throw Failure(FERRULE_NOT_FOUND,
                  "there is no GPU, only the software driver \"{}\". The option allow_software=1 "
                  "uses that, which is far slower than the CPU provider",
                  first);
  }
  for (const Adapter& adapter : adapters) {
    description_.devices.push_back(adapter.name);
  }
  const Adapter& adapter = adapters[choose_device(options, description_.devices)];
  open_device(adapter.handle.get());
  description_.name = adapter.name;
  description_.largest_buffer = limits_.maxBufferSize / 4 * 4;
  description_.target = {
      .language = Language::kWgsl,
      .largest_range = std::min(limits_.maxStorageBufferBindingSize, limits_.maxBufferSize),
      // Mesa's allows a thread 65,535 turns of its loops in all.
      .cuts_long_loops = adapter.type == WGPUAdapterType_CPU};
}

/// It asks for all that the adapter has, since the default limits are a browser's.
void Context::open_device(WGPUAdapter adapter) {
  wgpuAdapterGetLimits(adapter, &limits_);
  const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message,
                          void* context, void*) {
    static_cast<Context*>(context)->note(FERRULE_DEVICE_LOST, message);
  };
  const auto on_error = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message,
                           void* context, void*) {
    static_cast<Context*>(context)->note(code_for(type, from_view(message)), message);
  };
  const auto on_device = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                            void* context, void*) {
    static_cast<Context*>(context)->device_.reset(device);
    if (device == nullptr) {
      static_cast<Context*>(context)->note(FERRULE_NOT_FOUND, message);
    }
  };
  const WGPUDeviceDescriptor descriptor{
      .requiredLimits = &limits_,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_loss,
                                 .userdata1 = this},
      .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = this}};
  // wgpu-native answers before it returns.
  wgpuAdapterRequestDevice(
      adapter, &descriptor,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = this});
  check();
  if (device_ == nullptr) {
    throw Failure(FERRULE_NOT_FOUND, "the adapter gave no device");
  }
  queue_.reset(wgpuDeviceGetQueue(device()));
}

Context::~Context() {
  // Releasing a device or its queue waits for it, and wgpu-native ends the process if that fails.
  if (failure_ && failure_->code() == FERRULE_DEVICE_LOST) {
    static_cast<void>(device_.release());
    static_cast<void>(queue_.release());
  }
}

void Context::note(ferrule_code code, WGPUStringView message) noexcept {
  if (!failure_ || code == FERRULE_DEVICE_LOST) {
    failure_ = Failure(code, "{}", on_one_line(from_view(message)));
  }
}

void Context::check() {
  if (failure_) {
    const ferrule_code code = failure_->code();
    const std::string message = failure_->what();
    if (code != FERRULE_DEVICE_LOST) {
      failure_.reset();
    }
    throw Failure(code, "{}", message);
  }
}

void Context::use_queue(FunctionRef<void()> call) {
  if (!submitter_.run(call)) {
    note(FERRULE_DEVICE_LOST, to_view("the device was lost while it took work or ran it"));
  }
}

WGPUCommandEncoder Context::encoder() {
  if (encoder_ == nullptr) {
    decltype(encoder_) fresh(wgpuDeviceCreateCommandEncoder(device(), nullptr));
    check();
    encoder_ = std::move(fresh);
  }
  return encoder_.get();
}

void Context::flush() {
  if (const decltype(encoder_) encoder = std::move(encoder_)) {
    const Handle<WGPUCommandBuffer, wgpuCommandBufferRelease> commands(
        wgpuCommandEncoderFinish(encoder.get(), nullptr));
    check();
    WGPUCommandBuffer list = commands.get();
    use_queue([&] { wgpuQueueSubmit(queue_.get(), 1, &list); });
  }
  check();
}

void Context::write(WGPUBuffer buffer, size_t offset, const void* from, size_t bytes) {
  flush();  // Writes go ahead of whatever is submitted next.
  for (size_t done = 0; done < bytes; done += kMostStagedBytes) {
    const size_t piece = std::min(bytes - done, kMostStagedBytes);
    wgpuQueueWriteBuffer(queue_.get(), buffer, offset + done,
                         static_cast<const std::byte*>(from) + done, piece);
    check();
    if ((staged_bytes_ += piece) >= kMostStagedBytes) {
      finish();
    }
  }
}

void Context::finish() {
  if (std::exchange(staged_bytes_, 0) > 0) {
    encoder();  // Only a submission starts the writes.
  }
  flush();
  for (bool is_empty = false; !is_empty;) {
    use_queue([&] { is_empty = wgpuDevicePoll(device(), 1, nullptr) != 0; });
    check();
  }
}

void Context::destroy(WGPUBuffer buffer) noexcept {
  const auto guard = lock();
  try {
    flush();
    wgpuBufferDestroy(buffer);
  } catch (const Failure& failure) {
    failure_ = failure;  // Commands were dropped, which the next call must hear of.
  }
}

}  // namespace ferrule::gpu::webgpu
