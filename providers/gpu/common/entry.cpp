// The provider's table: handles, and exceptions turned into codes.

#include "entry.h"

#include <array>

#include "common/entry_points.h"
#include "common/failure.h"
#include "instance.h"

struct ferrule_device final : ferrule::gpu::Device {
  using Device::Device;
};
struct ferrule_executable final : ferrule::gpu::Executable {
  using Executable::Executable;
};
struct ferrule_instance final : ferrule::gpu::Instance {
  using Instance::Instance;
};
struct ferrule_capture {
  const ferrule::gpu::Instance& instance;
  std::unique_ptr<ferrule::gpu::Recording> recording;
};

namespace ferrule::gpu {
namespace {

constexpr auto kFusions = std::to_array<const char*>(
    {"Gelu", "HardSwish", "Swish", "LayerNormalization", "RMSNormalization", "GroupNormalization",
     "ferrule.Attention", nullptr});

Range range_at(ferrule_place place, size_t bytes) {
  return {static_cast<Buffer*>(place.buffer), place.offset, bytes};
}

ferrule_code open_device(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                         const char* const* values, size_t count, ferrule_device_info* info,
                         ferrule_device** device) {
  return guarded(*host, call, [&] {
    const Options options =
        parse_options(*host, {keys, count}, values, provider_identity().ignored_options);
    *device = new ferrule_device(*host, open_driver(*host, options), options);
    const Driver::Description& description = (*device)->driver().description();
    info->name = description.name.c_str();
    info->flags = FERRULE_DEVICE_MAY_BE_LOST;
    info->alignment = kAlignment;
    info->largest_buffer = description.largest_buffer;
    info->fusions = kFusions.data();
  });
}

ferrule_code run(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch) {
  return guarded(instance->device().host(), call, [&] { instance->run(*launch); });
}

ferrule_code allocate(ferrule_device* device, ferrule_call* call, size_t bytes, void** buffer) {
  return guarded(device->host(), call,
                 [&] { *buffer = device->driver().allocate(bytes).release(); });
}

ferrule_code release_buffer(ferrule_device* /*device*/, ferrule_call* call, void* buffer) {
  return entry_points::release(static_cast<Buffer*>(buffer), call);
}

ferrule_code upload(ferrule_device* device, ferrule_call* call, ferrule_place to, const void* from,
                    size_t bytes) {
  return guarded(device->host(), call, [&] { device->driver().upload(range_at(to, bytes), from); });
}

ferrule_code download(ferrule_device* device, ferrule_call* call, void* to, ferrule_place from,
                      size_t bytes) {
  return guarded(device->host(), call,
                 [&] { device->driver().download(to, range_at(from, bytes)); });
}

ferrule_code copy(ferrule_device* device, ferrule_call* call, ferrule_place to, ferrule_place from,
                  size_t bytes) {
  return guarded(device->host(), call,
                 [&] { device->driver().copy(range_at(to, bytes), range_at(from, bytes)); });
}

ferrule_code zero(ferrule_device* device, ferrule_call* call, ferrule_place to, size_t bytes) {
  return guarded(device->host(), call, [&] { device->driver().zero(range_at(to, bytes)); });
}

ferrule_code wait(ferrule_device* device, ferrule_call* call) {
  return guarded(device->host(), call, [&] { device->driver().wait(); });
}

ferrule_code capture(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch,
                     ferrule_capture** result) {
  return guarded(instance->device().host(), call, [&] {
    *result = new ferrule_capture{*instance, instance->record(*launch, true)};
  });
}

ferrule_code replay(ferrule_capture* captured, ferrule_call* call) {
  return guarded(captured->instance.device().host(), call,
                 [&] { captured->instance.submit(*captured->recording); });
}

const char* const* list_devices(ferrule_device* device) {
  return device->device_names();
}

}  // namespace
}  // namespace ferrule::gpu

const ferrule_provider* ferrule_provider_entry() {
  using namespace ferrule;
  using namespace ferrule::gpu;
  static const ferrule_provider provider = {
      .struct_size = sizeof(ferrule_provider),
      .version = FERRULE_PROVIDER_VERSION,
      .name = provider_identity().name,
      .description = provider_identity().description,
      .open = open_device,
      .close = entry_points::release,
      .claim = entry_points::claim<guarded>,
      .compile = entry_points::compile<guarded>,
      .release_executable = entry_points::release,
      .bind = entry_points::bind<guarded>,
      .release_instance = entry_points::release,
      .run = run,
      .allocate = allocate,
      .release_buffer = release_buffer,
      .upload = upload,
      .download = download,
      .copy = copy,
      .zero = zero,
      .wait = wait,
      .capture = capture,
      .replay = replay,
      .release_capture = entry_points::release,
      .list_devices = list_devices,
  };
  return &provider;
}
