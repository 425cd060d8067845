// The provider's table: handles, and exceptions turned into codes.

#include "cause.h"
#include "claim.h"
#include "common/entry_points.h"
#include "common/failure.h"
#include "executable.h"
#include "ferrule/provider.h"

struct ferrule_device final : ferrule::openvino::Device {
  using Device::Device;
};
struct ferrule_executable final : ferrule::openvino::Executable {
  using Executable::Executable;
};
struct ferrule_instance final : ferrule::openvino::Instance {
  using Instance::Instance;
};

namespace ferrule::openvino {
namespace {

/// As `guarded`, with OpenVINO's messages tidied.
ferrule_code attempt(const ferrule_host& host, ferrule_call* call, FunctionRef<void()> body) {
  return guarded(host, call, [&] {
    try {
      body();
    } catch (const ov::Exception& error) {
      throw Failure(FERRULE_FAILED, "{}", cause_of(error));
    }
  });
}

ferrule_code open_device(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                         const char* const* values, size_t count, ferrule_device_info* info,
                         ferrule_device** device) {
  return attempt(*host, call, [&] {
    *device = new ferrule_device(*host, parse_options(*host, {keys, count}, values));
    info->name = (*device)->full_name().c_str();
    info->flags = FERRULE_DEVICE_USES_HOST_MEMORY;
    if ((*device)->needs_static_shapes()) {
      info->flags |= FERRULE_DEVICE_NEEDS_STATIC_SHAPES;
    }
    info->onnx_form = FERRULE_ONNX_WEIGHTS_AS_INPUTS;
  });
}

ferrule_code run(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch) {
  return attempt(instance->host(), call, [&] { instance->run(call, *launch); });
}

const char* const* list_devices(ferrule_device* device) {
  static constexpr const char* kNone = nullptr;
  try {
    return device->list_all();
  } catch (const std::exception& error) {
    device->host().write_log(device->host().log, FERRULE_LOG_ERROR, error.what());
    return &kNone;
  }
}

constexpr ferrule_provider kProvider = {
    .struct_size = sizeof(ferrule_provider),
    .version = FERRULE_PROVIDER_VERSION,
    .name = "openvino",
    .description = "Intel's OpenVINO runtime, on a CPU, GPU or NPU",
    .open = open_device,
    .close = entry_points::release,
    .claim = entry_points::claim<attempt>,
    .compile = entry_points::compile<attempt>,
    .release_executable = entry_points::release,
    .bind = entry_points::bind<attempt>,
    .release_instance = entry_points::release,
    .run = run,
    .list_devices = list_devices,
};

}  // namespace
}  // namespace ferrule::openvino

const ferrule_provider* ferrule_provider_entry() {
  return &ferrule::openvino::kProvider;
}
